/* Expressions: from syntax to values. */
#pragma once

#include "compiler/elaborate/expression/expect.h"

/* Elaborates a scalar or an array. A param that is set from an array gives the element's own value. */
Value elaborate_value(const Context *context, const SyntaxExpression *syntax);
Value elaborate_scalar(const Context *context, const SyntaxExpression *syntax);
/* Elaborates an array. A param that is set from an array gives the whole array. */
Value elaborate_array(const Context *context, const SyntaxExpression *syntax);

/* Elaborate scalars without a unit. `what` names the value's use in messages. */
Value elaborate_int(const Context *context, const SyntaxExpression *syntax, const char *what);
Value elaborate_constant_int(const Context *context, const SyntaxExpression *syntax, const char *what);
Value elaborate_condition(const Context *context, const SyntaxExpression *syntax);

bool is_name(const SyntaxExpression *syntax, const char *name);
/* Whether any name in the expression is `host`, or one that the scope itself holds. */
bool reads_any_name(const SyntaxExpression *syntax, const Scope *scope);

/* The unit `name`, as a number in the units of memory. Gives an error value, and no report, if there is none. */
Value unit_constant(const Context *context, const char *name);
/* Multiplies the dimension and the scale by a unit. A factor that is not a unit is reported. */
bool read_unit(const Context *context, SyntaxUnit unit, Dimension *dimension, int *power_of_ten);
