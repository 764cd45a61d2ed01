/* The real clock and processors. */
#include "runtime/cli/machine.h"

#include "runtime/os/host.h"

#include <time.h>

double snn_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int snn_processor_count(void) { return snn_host_threads(1); }
