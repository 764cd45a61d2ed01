/* Finds and runs other programs. A list of words starts with the name that the program sees as its own, and ends with
 * NULL. */
#pragma once

#include "driver/options.h"

enum { EXIT_SIGNAL_BASE = 128 };

/* A variable of the environment, unless that is unset or empty. */
const char *getenv_or(const char *name, const char *usual);
/* The path of the program that a shell would run, or NULL. */
const char *find_program(Arena *arena, const char *name);

/* Waits for it, and gives its exit status, or EXIT_SIGNAL_BASE plus the signal that ended it. */
int run_program(const char *path, const char *const *words, bool drops_output);
/* From now on, a signal that stops a simulator goes to the program that is running, and this one waits on. */
void pass_stop_signals_on(void);
/* In place of this one. Returns only after saying what is wrong. */
int exec_program(const char *path, const char *const *words);
