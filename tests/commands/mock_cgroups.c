/* Preloaded, this finds the files of control groups under the current folder. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <stdio.h>
#include <string.h>

FILE *fopen(const char *filename, const char *modes) {
    return fopen64(filename + (*filename == '/' && strstr(filename, "/cgroup")), modes);
}
