/* `every`, `from`, `until` and `at`, of recordings, updates and resets. */
#pragma once

#include "compiler/elaborate/base/context.h"

/* In steps. One that is in error is NULL. */
typedef struct {
    Expression *first, *every, *last;
} StepRange;

static inline bool has_range(const SyntaxSchedule *syntax) { return syntax->every || syntax->from || syntax->until; }

/* `noun` is "recording", "update" or "reset". Without `from`, it starts at 0, or else one interval later. `at end` is
 * for the caller to handle. */
StepRange read_step_range(const Context *context, const SyntaxSchedule *syntax, const char *noun, bool starts_at_zero);
