/* Tells a var that the model makes infinite on purpose from one that its equation may blow up. */
#pragma once

#include "compiler/elaborate/base/context.h"

/* Updates the member's `may_be_infinite` from its initial value, or from a value that is assigned to it. */
void note_given_value(const Context *context, Member *member, Expression *value);
