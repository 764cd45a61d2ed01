/* The `for` and `if` that stand among declarations and settings, and are decided by the compiler. */
#pragma once

#include "compiler/elaborate/base/scope.h"

typedef struct {
    SyntaxName name;
    Value values; /* an array; or the first int of a range */
    int64_t count, done;
} Iterations;

/* decide_branch and start_iterations return false after an error. */
bool decide_branch(const Context *context, const SyntaxExpression *condition, bool *holds);
bool start_iterations(const Context *context, SyntaxName name, const SyntaxExpression *values, Iterations *iterations);
/* A new scope that holds the loop's variable, or NULL after the last iteration. */
Scope *next_iteration(const Context *context, Iterations *iterations);
