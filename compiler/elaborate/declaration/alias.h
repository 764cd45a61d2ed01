/* Consts, and the lets outside code: names for expressions. */
#pragma once

#include "compiler/elaborate/base/scope.h"

/* Declares an alias in the context's scope, as part of the context's instance if there is one. */
Symbol *declare_alias(const Context *context, const SyntaxBinding *binding);
Value read_alias(const Context *context, const Symbol *symbol);
/* Elaborates an alias that nothing has read, to report its errors. */
void check_alias(const Context *context, const Symbol *symbol, Mode mode);
