/* Lets a run end cleanly when it is told to stop. */
#pragma once

/* From now on SIGINT and SIGTERM are only noted. One that comes over a second after the first ends the process, as a
 * model may be stuck in a step. */
void snn_catch_stop_signals(void);
/* The signal that was noted, or 0. */
int snn_stop_signal(void);
/* Makes a closed pipe or a limit on file size an error of the write, not the end of the process. */
void snn_ignore_write_signals(void);
