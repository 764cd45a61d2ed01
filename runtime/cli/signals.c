/* A handler has no context, so what it notes is kept in static variables. It may run on any thread. */
#include "runtime/cli/signals.h"

#include "runtime/os/os.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* `timeout` and job schedulers send a signal twice in quick succession, which must count as once. */
enum { PATIENCE_MILLISECONDS = 1000 };

static atomic_int noted_signal;
static atomic_llong first_interrupt, first_termination; /* in milliseconds; 0 before */

/* Only the same request, repeated, cuts a save short: SIGXCPU recurs by itself, and SIGTERM often follows SIGHUP. */
static void note_signal(int number) {
    atomic_compare_exchange_strong(&noted_signal, &(int){0}, number);
    if (number != SIGINT && number != SIGTERM)
        return;
    long long now = 1 + (long long)(1000 * snn_seconds_now()), first = 0;
    if (!atomic_compare_exchange_strong(number == SIGINT ? &first_interrupt : &first_termination, &first, now) &&
        now - first > PATIENCE_MILLISECONDS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

/* A shell has its background jobs ignore SIGINT, as nohup does SIGHUP, and that is left so. */
static void catch_signal(int number) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void snn_catch_stop_signals(void) {
    static const int numbers[] = {SNN_STOP_SIGNALS};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        catch_signal(numbers[i]);
}

int snn_stop_signal(void) { return noted_signal; }

void snn_ignore_write_signals(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}
