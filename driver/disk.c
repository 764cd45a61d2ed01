#include "driver/disk.h"

#include "driver/options.h"
#include "runtime/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>

bool file_starts_with(const char *path, const char *text, bool is_whole) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char buffer[1 << 14];
    size_t left = strlen(text), count;
    while (left > 0 && (count = fread(buffer, 1, left < sizeof buffer ? left : sizeof buffer, file)) > 0 &&
           memcmp(buffer, text, count) == 0) {
        text += count;
        left -= count;
    }
    bool is_same = left == 0 && (!is_whole || fgetc(file) == EOF);
    fclose(file);
    return is_same;
}

bool make_parents(Arena *arena, const char *path) {
    char *folder = dirname(arena_format(arena, "%s", path));
    return snn_make_folders(folder) || complain("cannot make the folder '%s': %s", folder, strerror(errno));
}

bool write_file(Arena *arena, const char *path, const char *text) {
    if (file_starts_with(path, text, true))
        return true;
    return make_parents(arena, path) && (snn_replace_file(AT_FDCWD, path, text, strlen(text)) ||
                                         complain("cannot write '%s': %s", path, strerror(errno)));
}

const char *next_name(DIR *folder) {
    for (const struct dirent *item; (item = readdir(folder));)
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
            return item->d_name;
    return NULL;
}
