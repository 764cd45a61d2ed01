/* Tells one model from another, for checkpoints. */
#pragma once

#include "compiler/elaborate/elaborate.h"
#include "grammar/syntax.h"

/* A hash of the user's declarations as -D leaves them, without what affects no state: comments, spacing, recordings,
 * the duration, the model's name and the paths of files. */
uint64_t take_fingerprint(Arena *arena, const Program *program, SyntaxDeclarations declarations);
