/* Runs other programs. The first word is the name that a program sees as its own. */
#pragma once

#include "compiler/command/options.h"

/* Waits for it, and gives its exit status, or 128 plus the signal that ended it. */
int run_program(Arena *arena, const char *path, WordList words, bool drops_output);
/* In place of this one. Returns only after saying what is wrong. */
int become_program(Arena *arena, const char *path, WordList words);
