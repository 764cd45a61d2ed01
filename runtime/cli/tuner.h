/* Finds the fastest choices by timing them, each on a simulation of its own. */
#pragma once

#include "runtime/cli/tuning_file.h"

/* Varies what the options leave open, and times stretches of the first `steps`. Prints a table unless the options say
 * to be quiet. It fails, and reports why, only if the default choices do. */
SnnStatus snn_tune(const SnnOptions *options, int64_t steps, SnnTuning *tuning, SnnConsole *console);
