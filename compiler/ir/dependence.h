/* The dependence analysis: what a value can differ by, as a set of the BY_ bits of code.h.
 *
 * Each expression gets its set when it is built. That is all that code without locals needs. What a local depends on
 * follows from every assignment to it and from the branches around those, and is found by `propagate_dependences`. */
#pragma once

#include "compiler/ir/code.h"
#include "support/map.h"

/* The rule for one node, given the union of the sets of its operands and statements. */
unsigned dependence_of_node(const Expression *expression, unsigned operands);

typedef struct {
    Map variables; /* Variable -> unsigned */
    Map seen;      /* Expression -> unsigned */
} Dependences;

Dependences new_dependences(Arena *arena);
/* Iterates to a fixed point. Whether the block runs at all depends on `control`. */
void propagate_dependences(Dependences *dependences, Block block, unsigned control);
unsigned dependence_of(Dependences *dependences, const Expression *expression);
/* What decides whether a statement's body runs: its operands and, in a loop, the conditions of its breaks.
 */
unsigned dependence_of_control(Dependences *dependences, const Statement *statement);
