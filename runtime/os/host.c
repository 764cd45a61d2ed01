#include "runtime/os/host.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Empty if the file cannot be read. */
static char *read_line(const char *path, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        *line = '\0';
    if (file)
        fclose(file);
    return line;
}

static const char *skip_words(const char *text, int count) {
    while (count-- > 0 && *text)
        text += strcspn(text + 1, " ") + 1;
    return text;
}

/* ---- Control groups ---- */

/* For no limit, a file has "max" or -1, or is not there. */
static double read_limit(const char *group, const char *name, int word) {
    char path[PATH_MAX + 64], line[64];
    snprintf(path, sizeof path, "%s/%s", group, name);
    double limit = strtod(skip_words(read_line(path, line, sizeof line), word), NULL);
    return limit > 0 ? limit : INFINITY;
}

static double bytes_of_group(const char *group, bool is_unified) {
    return read_limit(group, is_unified ? "memory.max" : "memory.limit_in_bytes", 0);
}

static double processors_of_group(const char *group, bool is_unified) {
    double quota = read_limit(group, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    return isinf(quota) ? quota : quota / read_limit(group, is_unified ? "cpu.max" : "cpu.cfs_period_us", is_unified);
}

static bool lists_controller(const char *list, const char *controller) {
    for (size_t length; (length = strcspn(list, ",:")) > 0; list += length + (list[length] == ','))
        if (length == strlen(controller) && strncmp(list, controller, length) == 0)
            return true;
    return false;
}

/* A line is "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1. Each group above may have a limit too. */
static double lowest_limit(const char *controller, double (*limit_of)(const char *group, bool is_unified)) {
    double limit = INFINITY;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX], group[PATH_MAX + 32]; groups && fgets(line, sizeof line, groups);) {
        bool is_unified = strncmp(line, "0::", 3) == 0;
        char *list = strchr(line, ':'), *path = strchr(line, '/');
        if (!list || !path || !(is_unified || lists_controller(list + 1, controller)))
            continue;
        for (char *end = path + strcspn(path, "\n"); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(group, sizeof group, "/sys/fs/cgroup/%s%s", is_unified ? "." : controller, path);
            limit = fmin(limit, limit_of(group, is_unified));
        }
    }
    if (groups)
        fclose(groups);
    return limit;
}

double snn_host_memory(void) {
    double pages = (double)sysconf(_SC_PHYS_PAGES),
           bytes = pages > 0 ? pages * (double)sysconf(_SC_PAGESIZE) : INFINITY;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = fmin(bytes, (double)limit.rlim_cur);
    return fmin(bytes, lowest_limit("memory", bytes_of_group));
}

/* Only OpenMP knows the processors that the process began with, since OMP_PROC_BIND has it bind this thread to one.
 * Ranks that are not bound to their own would each see all of them. */
int snn_host_threads(uint32_t local_ranks) {
    double threads = fmin(omp_get_max_threads(), omp_get_thread_limit());
    const char *wanted = getenv("OMP_NUM_THREADS");
    if (wanted && strtol(wanted, NULL, 10) > 0)
        return (int)threads;
    double processors = fmin((double)sysconf(_SC_NPROCESSORS_ONLN), ceil(lowest_limit("cpu", processors_of_group)));
    return (int)fmax(1, fmin(threads, processors / local_ranks));
}

/* ---- Forks ---- */

static unsigned generation;

static void count_fork(void) { generation++; }

/* A library may be loaded after the fork. Linux tells that in the flags, which are the 7th word after the name. */
__attribute__((constructor)) static void watch_forks(void) {
    enum { FORKED_WITHOUT_EXEC = 0x40 };
    char line[256];
    const char *name_end = strrchr(read_line("/proc/self/stat", line, sizeof line), ')');
    generation = name_end && strtoul(skip_words(name_end, 7), NULL, 10) & FORKED_WITHOUT_EXEC;
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned snn_generation(void) { return generation; }
