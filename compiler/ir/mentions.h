/* Lists what scalar code reads and writes, inside its inlined functions too. */
#pragma once

#include "compiler/ir/code.h"
#include "support/map.h"

typedef LIST(Array *) ArrayList;

typedef struct {
    Arena *arena;
    Map mentioned, assigned, declared; /* sets of Variable and Array; an assigned foreign cell counts as its array */
    ArrayList cells;                   /* owned arrays, in the order of their first mention */
    LIST(Variable *) locals;
    ExpressionList foreigns, reductions;
    Block connects;
    Level level; /* the highest of any operand */
    bool draws_in_steps, prints, removes;
    Map seen;
} Mentions;

Mentions new_mentions(Arena *arena);
void note_expression(Mentions *mentions, Expression *expression);
void note_block(Mentions *mentions, Block block);
Mentions mentions_of_expression(Arena *arena, Expression *expression);
Mentions mentions_of_block(Arena *arena, Block block);

static inline bool is_mentioned(const Mentions *mentions, const void *variable_or_array) {
    return map_get_pointer(&mentions->mentioned, variable_or_array);
}

static inline bool is_assigned(const Mentions *mentions, const void *variable_or_array) {
    return map_get_pointer(&mentions->assigned, variable_or_array);
}
