/* Keeps the time and the memory of a compilation bounded. A unit of work is about what one node of an expression takes
 * of both. */
#pragma once

#include "compiler/elaborate/base/context.h"

/* For loops that do little with each item. */
enum { ITEMS_PER_UNIT_OF_WORK = 8 };

/* These two give false once the elaborator is exhausted. */
bool spend_work(const Context *context, SourceSpan span, int64_t amount);
bool enter_nesting(const Context *context, SourceSpan span);
void leave_nesting(const Context *context);
/* Reports the limit that was reached, and ends the elaboration. */
void exhaust(const Context *context, SourceSpan span, const char *message);
