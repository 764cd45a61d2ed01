/* An update as passes, each of which is one kernel in which elements are independent of each other. */
#pragma once

#include "compiler/ir/dependence.h"
#include "compiler/lower/cells.h"

/* Either code for each element or instance that its scope has, or a reduction. */
typedef struct {
    Owner owner;
    StorageScope scope;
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
Expression *empty_total(Builder *builder, const Reduction *reduction, Type type);
Expression *add_term(Builder *builder, const Reduction *reduction, Expression *total, Expression *term);
void require_finite(Lowering *lowering, Block *block, const Reduction *reduction, Expression *result);
void lower_resets(Lowering *lowering, const Update *update);

/* ---- rows.c ---- */

/* The first reduction that has not run ahead, or NULL. */
const Reduction *find_row_reduction(Arena *arena, Block code);
/* Gives the block that runs if the thread has a row, the number of threads, and that of its row in its instance. */
Block *open_row(Hoister *hoister, Owner owner, Block *block, int64_t instances, Expression **threads, Expression **row);
/* Runs the hoisted code of such a pass for all elements of a row. */
void append_row(Lowering *lowering, Owner owner, Block *block, Expression *number, Block code);

/* ---- update.c ---- */

/* Starts the code of an update's stage, with the time declared. */
Block *open_update_stage(Lowering *lowering, Block *task);

/* ---- rewiring.c ---- */

typedef struct Rewiring Rewiring;

/* Puts a mark in place of each removal, and describes the rewiring. Gives its index. */
int32_t lower_rewiring(Hoister *hoister, const Update *update, Block *body);
/* Adds the task that fills the slots of new synapses, once all that a slot holds is known. */
void lower_synapse_creation(Synapses *synapses, Rewiring *rewiring);
