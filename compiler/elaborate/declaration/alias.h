/* Consts, and the lets outside code: names for expressions. */
#pragma once

#include "compiler/elaborate/base/scope.h"

/* In the context's scope, and as part of its instance if it has one. */
Symbol *declare_alias(const Context *context, const SyntaxBinding *binding);
Value read_alias(const Context *context, const Symbol *symbol);
/* Elaborates it for its errors, unless it has been read. */
void check_alias(const Context *context, const Symbol *symbol, Mode mode);
