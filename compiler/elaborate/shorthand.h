/* Consts, and the lets outside code: names for expressions. */
#pragma once

#include "compiler/elaborate/scope.h"

/* In the context's scope, and as part of its instance if it has one. */
Symbol *declare_shorthand(const Context *context, const SyntaxBinding *binding);
Value read_shorthand(const Context *context, const Symbol *symbol);
/* Elaborates it for its errors, unless it has been read. */
void check_shorthand(const Context *context, const Symbol *symbol, Mode mode);
