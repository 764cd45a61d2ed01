/* Splits a neuron's step around its rare branches, so that the rest still runs as vector loops. */
#pragma once

#include "compiler/ir/code.h"

typedef LIST(const Variable *) VariableList;

/* The body of one loop over the lanes. */
typedef struct {
    Block body;
    const Expression *guard;    /* of a rare branch: the variable that tells which lanes take it; else NULL */
    VariableList loads, stores; /* the variables that come from earlier loops, and that go to later ones */
} LaneLoop;

typedef struct {
    LIST(LaneLoop) loops;
    VariableList carried; /* all that pass between loops */
} Fission;

Fission split_at_rare_branches(Arena *arena, Block body);
