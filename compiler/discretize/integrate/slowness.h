/* Finds the vars for which float cannot be shown to be enough. */
#pragma once

#include "compiler/discretize/integrate/linear.h"
#include "compiler/model.h"

typedef struct {
    Builder *builder;
    const Model *model;
    Map evidence; /* Array -> what slowness.c has seen of it */
    Map locals;   /* Variable -> its first value */
} Slowness;

Slowness new_slowness(Builder *builder, const Model *model);
void note_equations(Slowness *slowness, MemberList members, Method method);
typedef enum { PACE_EVERY_STEP, PACE_MANY_STEPS, PACE_OWN_EVENTS, PACE_EVENTS } Pace;
void note_code(Slowness *slowness, Block code, Pace pace);
/* A bool of at most BINDING_ELEMENT, once all of the model has been noted. */
Expression *is_slow(Slowness *slowness, const Member *member);

/* The array of an expression that can be assigned to, in its own group or in another; or NULL. */
const Array *cell_of(const Expression *expression);
/* Whether a change in that operand of a real operation may pass into the result undamped. */
bool passes_operand_on(const Expression *expression, int index);
