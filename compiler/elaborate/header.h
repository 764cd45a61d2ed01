/* The `model` block. */
#pragma once

#include "compiler/elaborate/value.h"

/* `syntax` is NULL for a program without one. */
void declare_header(const Context *context, const SyntaxDeclaration *syntax);
/* A literal. Consts may read it, and it may read consts. */
Value model_dt(const Context *reader);
/* Fills in the model's name, times, seed and precision. */
void complete_header(const Context *context, const Source *source);
