/* What the command asks of the machine. Its tests link a make-believe one instead. */
#pragma once

/* Seconds on a clock that never jumps. */
double snn_clock(void);
/* OMP_NUM_THREADS, or else those that this process may run on and has the quota for. */
int snn_processor_count(void);
