/* An update as passes, each of which is one kernel in which elements are independent of each other. */
#pragma once

#include "compiler/lower/cells.h"

/* Either code for each element or instance that its grain has, or a reduction. */
typedef struct {
    Owner owner;
    Grain grain;
    Block body;
    Reduced *reduced;
} Pass;

typedef LIST(Pass) PassList;

/* ---- unfold.c, passes.c ---- */

Block unfold_around_reductions(Lowering *lowering, Block body);
/* Reports what differs where it may not, and reductions that cannot run ahead of their statement. */
PassList split_into_passes(Lowering *lowering, const Update *update, Block body);

/* ---- reduction.c, reset.c ---- */

/* Gives the array for its result. */
Array *new_reduced_array(Lowering *lowering, const Reduced *reduced, Type type);
void lower_reduction(Hoister *hoister, const Reduced *reduced);
void lower_resets(Lowering *lowering, const Update *update);

/* ---- update.c ---- */

/* Starts the code of an update's stage, with the time declared. */
Block *open_update_stage(Lowering *lowering, Block *task);

/* ---- rewiring.c ---- */

typedef struct Birth Birth;

/* Puts a mark in place of each removal, and describes the rewiring. Gives its index. */
int32_t lower_rewiring(Hoister *hoister, const Update *update, Block *body);
/* Adds the task that fills the slots of new synapses, once all that a slot holds is known. */
void lower_birth(Synapses *synapses, Birth *birth);
