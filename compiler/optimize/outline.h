/* A task's outline is all of its hoisted code that decides its flat code, but for its literals and arrays. It is much
 * quicker to make than that code, so a model of very many groups flattens only one task of each outline. */
#pragma once

#include "compiler/lower/lowering.h"

typedef struct {
    Arena *arena;
    bool is_complete; /* false for code that outlines do not cover */
    LIST(uint32_t) words;
    ExpressionList nodes; /* in the order of their marks */
    uint64_t first_mark;
    Map numbers; /* of a Variable or an Array: the first node or statement that has it */
} Outline;

Outline outline_task(Lowering *lowering, Arena *arena, SnnKernel kernel, const Task *task);
/* The index of the node of which a flat literal is a copy, or -1 if flattening made it. */
int64_t origin_of_literal(const Outline *outline, const Expression *literal);
/* The index of a node that has the array. */
int64_t origin_of_array(const Outline *outline, const Array *array);
