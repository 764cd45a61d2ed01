/* Makes time behave as its decimals were meant. 0.3 / 0.1 is just under 3 in binary, so wherever a last bit of a time
 * would decide something, what is within rounding error of the boundary counts as being on it. */
#pragma once

#include "compiler/elaborate/base/value.h"

bool is_time(Dimension dimension);

/* A binary operation on operands of one type. Arithmetic, `%`, `div` and comparisons of time go by its decimals. */
Expression *build_on_grid(const Context *context, Operation operation, Value left, Value right);
/* Snaps a unitless real that is about to be rounded, or to serve as an int, to a multiple of one half. */
Expression *snap_to_halves(const Context *context, Expression *real);
/* Snaps a value that is about to be assigned, returned or recorded, after which its rounding error is unknown. */
Expression *snap_to_decimals(const Context *context, Value value);
/* A member that holds a time is double, unless it turns out to have no decimals to keep: nothing writes it or decides
 * by it, it is scaled by what changes, or its equation reads it. `key` names it in the InferredFacts. */
void note_time_state(const Context *context, Array *state, const char *key);
void find_unused_times(const Context *context); /* once all code is elaborated */
void note_assigned_time(const Context *context, const Array *state, Expression *value);
/* `on_step`, unless it is NULL, gets what keeps a timer such as `left' = -1` from gathering rounding errors. */
void note_time_equation(const Context *context, const Member *member, Block *on_step);

/* The magnitude that a time's rounding error grows with, besides the time's own size; or NULL. */
Expression *time_magnitude(const Context *context, Expression *code);
/* Records the value of a local that is never assigned. `magnitude` reads a local that holds its magnitude, or is
 * NULL. */
void note_time_local(const Context *context, const Variable *local, Expression *value, Expression *magnitude);
/* The value that note_time_local recorded, or NULL. */
Expression *value_of_local(const Context *context, const Variable *local);
