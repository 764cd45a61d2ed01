/* What a value differs by, and code that may not depend on some of that. */
#pragma once

#include "compiler/elaborate/base/value.h"

enum {
    BY_INSTANCE = 1 << 0, /* it reads `instance`, perhaps in a draw */
    BY_SOURCE = 1 << 1,
    BY_TARGET = 1 << 2,
    BY_SELF = 1 << 3,  /* the element's id, draws or state */
    BY_ENTRY = 1 << 4, /* a synapse's place in its list */
    BY_INDEX = 1 << 5, /* its place in a recording, or the number of synapses */
    BY_LOCAL = 1 << 6, /* a local of an update that may differ between elements */
    BY_ORDER = BY_ENTRY | BY_INDEX,
    BY_ENDS = BY_SOURCE | BY_TARGET,
    BY_ELEMENT = BY_ENDS | BY_SELF | BY_ORDER,
};

unsigned find_dependence(const Context *context, Expression *code);
/* Whether a setting depends on `order`. A subscript of data does so only if it turns out to be a row. If nothing else
 * does, the setting is changed to require one value, with an error at `span`. */
bool goes_by_order(const Context *context, SourceSpan span, Expression **setting, unsigned order);

/* From here on, the context's code may not depend on these either. `barrer` names that code. */
void forbid_dependence(Context *context, unsigned forbidden, const char *restricted_code);
/* Tells whether the value depends on nothing that is barred, and reports it otherwise. */
bool check_dependence(const Context *context, SourceSpan span, Expression *code);
