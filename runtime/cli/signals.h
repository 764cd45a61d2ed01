/* Lets a run end cleanly when it is told to stop. */
#pragma once

/* From now on the signals that ask a job to end are only noted. A SIGINT or SIGTERM that is repeated over a second
 * later ends the process, as a model may be stuck in a step. */
void snn_catch_stop_signals(void);
/* The signal that was noted, or 0. */
int snn_stop_signal(void);
/* Makes a closed pipe or a limit on file size an error of the write, not the end of the process. */
void snn_ignore_write_signals(void);
