/* Tells a var that the model makes infinite on purpose from one that its equation may blow up. */
#pragma once

#include "compiler/elaborate/base/context.h"

/* Takes a first value of the member, or one that is assigned to it. */
void note_given_value(const Context *context, Member *member, Expression *value);
