#include "runtime/os/entry.h"

#include <fenv.h>

static _Thread_local int depth; /* functions of snn.h call each other */
static _Thread_local fenv_t callers;

static int move_to(int new_depth) {
    int old_depth = depth;
    depth = new_depth;
    if (old_depth == 0 && new_depth > 0) {
        fegetenv(&callers);
        fesetenv(FE_DFL_ENV);
    } else if (old_depth > 0 && new_depth == 0) {
        fesetenv(&callers);
    }
    return old_depth;
}

int snn_enter(void) { return move_to(depth + 1); }
void snn_leave(const int *outer_depth) { move_to(*outer_depth); }
int snn_step_out(void) { return move_to(0); }
void snn_step_in(const int *inner_depth) { move_to(*inner_depth); }
