/* Keeps slow variables moving in float. A change that is far smaller than a var loses most of its digits when it is
 * added, or all. So such a var gets a residual: a hidden member that holds what rounding has left out, until it counts.
 */
#pragma once

#include "compiler/ir/build.h"
#include "compiler/model.h"

/* Leaves Member.residual and Member.is_slow, and statements that keep the residuals. Equations and deliveries are left
 * to `add_with_residual`. */
void add_residuals(Builder *builder, Model *model);

/* Gives the member's value after a change, and appends the assignment of its residual to `stores`. `plain` is the value
 * where the member is not slow. */
Expression *add_with_residual(Builder *builder, Block *block, Block *stores, const Member *member, Expression *change,
                              Expression *plain);
