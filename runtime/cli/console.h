/* All that a simulator shows: errors, warnings and the progress line on stderr, and what the model prints on stdout. */
#pragma once

#include "runtime/os/buffer.h"

#include <stdint.h>

typedef struct {
    bool is_silent;     /* as on every MPI rank but the first */
    char unheard[1024]; /* the first error that it was silent about */
    bool shows_progress;
    int line_width; /* of the progress line that is on the screen, or 0 */
    int64_t first_step;
    double started, last_drawn;
} SnnConsole;

/* A note says where something was moved to. Even a quiet run shows all three. */
typedef enum { SNN_SEVERITY_ERROR, SNN_SEVERITY_WARNING, SNN_SEVERITY_NOTE } SnnSeverity;
void snn_console_report(SnnConsole *console, SnnSeverity severity, const char *format, ...) SNN_PRINTF(3, 4);
#define snn_console_error(console, ...) snn_console_report(console, SNN_SEVERITY_ERROR, __VA_ARGS__)
#define snn_console_warning(console, ...) snn_console_report(console, SNN_SEVERITY_WARNING, __VA_ARGS__)
#define snn_console_note(console, ...) snn_console_report(console, SNN_SEVERITY_NOTE, __VA_ARGS__)
/* An error as an expression that is false. */
#define SNN_CONSOLE_FAIL(...) (snn_console_error(__VA_ARGS__), false)
void snn_console_print(SnnConsole *console, const char *line);

/* Progress is shown only on a terminal, and redrawn a few times a second however often it is reported. */
void snn_start_progress(SnnConsole *console, int64_t step, double now);
void snn_show_progress(SnnConsole *console, int64_t step, int64_t steps, double dt, double now);
void snn_clear_progress(SnnConsole *console);

/* A length of time in a unit that suits it: "1.5 ms", "12.3 s", "2 min 05 s". */
typedef struct {
    char text[32];
} SnnTimeText;

SnnTimeText snn_time_text(double seconds);
