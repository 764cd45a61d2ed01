/* `every`, `from`, `until` and `at`, of recordings, updates and resets. */
#pragma once

#include "compiler/elaborate/base/context.h"

/* The steps at which something is due. A part that is in error is NULL. */
typedef struct {
    Expression *first, *every, *last;
} StepRange;

static inline bool has_range(const SyntaxSchedule *syntax) { return syntax->every || syntax->from || syntax->until; }

/* Converts the times to steps. `noun` is "recording", "update" or "reset". Without `from`, the range starts at 0 if
 * `starts_at_zero`, and else after one interval. The caller handles `at end`. */
StepRange read_step_range(const Context *context, const SyntaxSchedule *syntax, const char *noun, bool starts_at_zero);
