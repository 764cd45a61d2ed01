/* The real clock and processors. */
#include "runtime/cli/machine.h"

#include "runtime/os/host.h"
#include "runtime/os/os.h"

double snn_clock(void) { return snn_seconds_now(); }

int snn_processor_count(void) { return snn_host_threads(1); }
