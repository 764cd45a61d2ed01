/* Expressions: from syntax to values. */
#pragma once

#include "compiler/elaborate/expression/expect.h"

/* A scalar or an array. A param that is set from an array gives the element's own value. */
Value elaborate_value(const Context *context, const SyntaxExpression *syntax);
Value elaborate_scalar(const Context *context, const SyntaxExpression *syntax);
/* A param that is set from an array gives all of it. */
Value elaborate_array(const Context *context, const SyntaxExpression *syntax);

/* Scalars without a unit. `what` names the thing that is wanted. */
Value elaborate_int(const Context *context, const SyntaxExpression *syntax, const char *what);
Value elaborate_constant_int(const Context *context, const SyntaxExpression *syntax, const char *what);
Value elaborate_condition(const Context *context, const SyntaxExpression *syntax);

bool is_name(const SyntaxExpression *syntax, const char *name);
/* Whether any name in the expression is `host`, or one that the scope itself holds. */
bool uses_any(const SyntaxExpression *syntax, const Scope *scope);

/* The unit `name`, as a number in the units of memory. Gives an error value, and no report, if there is none. */
Value unit_constant(const Context *context, const char *name);
/* Reports a factor that is not a unit. */
bool read_unit(const Context *context, SyntaxUnit unit, Dimension *dimension, int *power_of_ten);
