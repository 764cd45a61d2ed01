/* The operators, with their rules for types and dimensions. All work elementwise on arrays. */
#pragma once

#include "compiler/elaborate/expression/expect.h"

Value elaborate_unary(const Context *context, const SyntaxExpression *syntax);
Value elaborate_binary(const Context *context, const SyntaxExpression *syntax);
Value elaborate_conditional(const Context *context, const SyntaxExpression *syntax);

/* Applies any binary operator but `and` and `or`, which short-circuit. */
Value apply_operator(const Context *context, SourceSpan span, SyntaxBinaryOperator operation, Value left, Value right);

/* Like `combine`, for operands that must share a dimension. It converts them to one type, which is at least `type`.
 * `what` names them: "the arguments of 'min'". */
Value combine_alike(const Context *context, SourceSpan span, Value *operands, int count, Type type, const char *what);
/* The divisor, behind a check that it is not zero if it is an int. */
Expression *checked_divisor(const Context *context, SourceSpan span, Expression *divisor);
/* Raises the dimension of the value, but not its code. */
Value raise_dimension(const Context *context, Value value, double power);
