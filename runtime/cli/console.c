/* Whatever is written first takes the progress line off the screen; the next report of progress brings it back. */
#include "runtime/cli/console.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const double seconds_between_draws = 0.2;

void snn_console_report(SnnConsole *console, SnnSeverity severity, const char *format, ...) {
    static const char *const names[] = {"error", "warning", "note"};
    va_list arguments;
    va_start(arguments, format);
    if (!console->is_silent) {
        snn_clear_progress(console);
        (void)fflush(stdout); /* keeps the order where both streams go to one file */
        (void)fprintf(stderr, "sim: %s: ", names[severity]);
        (void)vfprintf(stderr, format, arguments);
        (void)fputc('\n', stderr);
    } else if (severity == SNN_SEVERITY_ERROR && console->unheard[0] == '\0') {
        (void)vsnprintf(console->unheard, sizeof console->unheard, format, arguments);
    }
    va_end(arguments);
}

void snn_console_print(SnnConsole *console, const char *line) {
    snn_clear_progress(console);
    if (!console->is_silent)
        (void)puts(line);
}

SnnTimeText snn_time_text(double seconds) {
    SnnTimeText time;
    double whole = round(seconds), minutes = round(seconds / 60);
    if (seconds > 0 && seconds < 0.9995e-3)
        (void)snprintf(time.text, sizeof time.text, "%.3g us", seconds * 1e6);
    else if (seconds > 0 && seconds < 0.9995)
        (void)snprintf(time.text, sizeof time.text, "%.3g ms", seconds * 1e3);
    else if (whole < 120)
        (void)snprintf(time.text, sizeof time.text, "%.3g s", seconds);
    else if (whole < 3600)
        (void)snprintf(time.text, sizeof time.text, "%.0f min %02.0f s", floor(whole / 60), fmod(whole, 60));
    else
        (void)snprintf(time.text, sizeof time.text, "%.0f h %02.0f min", floor(minutes / 60), fmod(minutes, 60));
    return time;
}

void snn_start_progress(SnnConsole *console, int64_t step, double now) {
    console->first_step = step;
    console->shows_progress = !console->is_silent && isatty(STDERR_FILENO);
    console->started = console->last_drawn = now;
}

void snn_show_progress(SnnConsole *console, int64_t step, int64_t steps, double dt, double now) {
    if (!console->shows_progress || step == console->first_step || now - console->last_drawn < seconds_between_draws)
        return;
    double done = (double)step / (double)steps;
    double left = (now - console->started) * (double)(steps - step) / (double)(step - console->first_step);
    char line[128];
    int width = snprintf(line, sizeof line, "%3.0f%%  %s of %s, %s left", floor(100 * done),
                         snn_time_text((double)step * dt / 1e3).text, snn_time_text((double)steps * dt / 1e3).text,
                         snn_time_text(ceil(left)).text);
    if (width > console->line_width)
        console->line_width = width;
    console->last_drawn = now;
    (void)fflush(stdout);
    (void)fprintf(stderr, "\r%-*s", console->line_width, line);
}

void snn_clear_progress(SnnConsole *console) {
    if (console->line_width > 0)
        (void)fprintf(stderr, "\r%*s\r", console->line_width, "");
    console->line_width = 0;
}
