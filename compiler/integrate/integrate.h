/* Turns the equations of a population into assignments that advance them by one step.
 * Needs:  `is_held`, which tells whether the neuron is held in this step, or NULL if it never is.
 * Leaves: statements at the end of `block`, and the method of each equation. Reports one that a stated method cannot
 *         take, and time constants that are too long for float. */
#pragma once

#include "compiler/ir/build.h"
#include "compiler/model.h"
#include "compiler/support/diagnostics.h"

typedef struct {
    const Member *member;
    Method method;
} Integrator;

typedef LIST(Integrator) IntegratorList;

IntegratorList integrate(Builder *builder, const Model *model, const Population *population, Expression *is_held,
                         Block *block, Diagnostics *diagnostics);

const char *method_name(Method method);
