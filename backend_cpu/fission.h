/* Splits a neuron's step around its rare loops, so that all of it still runs as vector loops. */
#pragma once

#include "compiler/print/printer.h"

typedef LIST(const Variable *) VariableList;

/* The body of one loop over the lanes. */
typedef struct {
    Block body;
    const Expression *is_done;  /* of one iteration of a rare loop: the variable that ends it; else NULL */
    VariableList loads, stores; /* the variables that come from earlier loops, and that go to later ones */
    LIST(const Array *) cells;  /* the owned ones that a rare loop reads */
} LaneLoop;

typedef struct {
    LIST(LaneLoop) loops;
    VariableList carried; /* all that pass between loops */
} Fission;

Fission split_at_rare_loops(Arena *arena, Block body);
/* Declares the arrays of the carried variables, and prints the loops. */
void print_lane_loops(Printer *printer, const Fission *fission);
