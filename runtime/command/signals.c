/* A handler has no context, so what it notes is kept in static variables. It may run on any thread. */
#include "runtime/command/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>

/* `timeout` and job schedulers send a signal twice in quick succession, which must count as once. */
enum { PATIENCE_MILLISECONDS = 1000 };

static atomic_int noted_signal;
static atomic_llong first_noted; /* in milliseconds; 0 before */

static void note_signal(int number) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    long long now = 1 + (long long)clock.tv_sec * 1000 + clock.tv_nsec / 1000000, first = 0;
    if (atomic_compare_exchange_strong(&first_noted, &first, now)) {
        noted_signal = number;
    } else if (now - first > PATIENCE_MILLISECONDS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

/* A shell has its background jobs ignore SIGINT, and that is left so. */
static void catch_signal(int number) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void snn_catch_stop_signals(void) {
    noted_signal = 0;
    first_noted = 0;
    catch_signal(SIGINT);
    catch_signal(SIGTERM);
}

int snn_stop_signal(void) { return noted_signal; }

void snn_ignore_write_signals(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}
