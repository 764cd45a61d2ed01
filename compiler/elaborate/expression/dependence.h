/* Restrictions on what the code at hand may depend on; ir/code.h has the BY_ bits. */
#pragma once

#include "compiler/elaborate/base/value.h"

/* Whether a setting depends on `order`. A subscript of data does so only if it turns out to be a row. If nothing else
 * does, the setting is changed to require one value, with an error at `span`. */
bool depends_on_order(const Context *context, SourceSpan span, Expression **setting, unsigned order);

/* Adds to what the context's code may not depend on. `restricted_code` names that code in messages. */
void forbid_dependence(Context *context, unsigned forbidden, const char *restricted_code);
/* Reports code that has a forbidden dependence, and returns false for it. */
bool check_dependence(const Context *context, SourceSpan span, Expression *code);
