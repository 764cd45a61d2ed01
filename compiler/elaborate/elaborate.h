/* Turns the text of a program into its model.
 * Needs:  the sources of the program and of the standard library. It parses them, and reads what they import.
 * Leaves: a Model in which every name, type and unit has been checked. Data files are not opened. */
#pragma once

#include "compiler/ir/build.h"
#include "compiler/model.h"
#include "support/diagnostics.h"

typedef struct {
    const Source *source;
    const Source *const *library; /* each with is_library set */
    size_t library_count;
    const char *const *defines; /* "name=value" */
    size_t define_count;
} Program;

/* Returns NULL after reporting errors. `is_usage_error` tells whether a -D was at fault. */
Model *elaborate(Builder *builder, const Program *program, Diagnostics *diagnostics, bool *is_usage_error);
