/* The equations that the Rosenbrock method integrates together, and one attempt at a sub-step of them. */
#pragma once

#include "compiler/discretize/integrate/jacobian.h"
#include "compiler/discretize/integrate/system.h"

typedef struct {
    System *system;
    LIST(Equation *) equations; /* in the order of elimination */
    Variable *fraction;         /* of the step that has passed; what follows reads it */
    Expression **derivatives;
    Expression **magnitudes; /* of the terms of each derivative, which bound its rounding error */
    Matrix jacobian;
} Coupled;

/* Each array has an item for each equation. */
typedef struct {
    Expression **changes;
    Expression **safe_changes; /* of first order, but of the right sign however long the sub-step is */
    Expression **errors, **tolerances;
    Expression *is_accurate;
} Attempt;

/* Appends what is constant over the step to the system's block. */
Coupled gather_coupled(System *system);
/* `start` and `length` are fractions of a step, and `progress` is the change until `start`, or NULL at 0. */
Attempt attempt_substep(const Coupled *coupled, Block *block, Expression *start, Expression *length,
                        Expression *const *progress);
