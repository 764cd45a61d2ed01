/* The equations of one system, as the files of this pass share them. */
#pragma once

#include "compiler/integrate/integrate.h"
#include "compiler/integrate/linear.h"

typedef struct {
    const Member *member;
    Expression *value, *derivative;
    const LinearForm *form; /* in all the system's variables */
    bool is_held;           /* while `System.is_held` */
    Method method;
    Expression *change; /* over one step, if it is not held */
} Equation;

typedef struct {
    Builder *builder;
    const Model *model;
    Expression *dt;
    Expression *is_held; /* NULL if the neuron never is */
    Equation *equations;
    size_t count;
} System;

/* A propagator of n equations takes n^4 operations. */
enum { MOST_COUPLED_EQUATIONS = 100 };

/* Sets the change of every equation whose method is exact. Gives false if too many of them are coupled. */
bool integrate_exactly(System *system);

/* Makes the arithmetic of equations cheaper: products in place of divisions by params, and fused multiply-adds. Code
 * that users write as statements is left as they wrote it. */
Rewriter new_tightener(Builder *builder);

/* Appends the divisions that the values need, in the order that is quickest on a GPU. */
void gather_divisions(Builder *builder, Block *block, Expression *const *values, size_t count);
