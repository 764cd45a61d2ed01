/* The model's own functions, which are inlined at each call. */
#pragma once

#include "compiler/elaborate/base/scope.h"

/* A function that is called as a statement need not return anything. */
Value inline_function(const Context *context, const SyntaxExpression *call, const Symbol *function, bool needs_value);
void elaborate_return(const Context *context, const SyntaxStatement *syntax, Block *block);

/* Like build_block, but reports a constant block whose check fails. */
Expression *close_block(const Context *context, Type type, Block body, uint32_t first_serial);
