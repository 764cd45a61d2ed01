/* Projections. The populations must be elaborated first. */
#pragma once

#include "compiler/elaborate/instance.h"

void elaborate_projection(const Context *outer, Group *group);
/* Of the context's group, in steps. */
Value projection_delay(const Context *reader);

/* connect.c: fills in the projection's rule, and tells whether it is valid. */
bool elaborate_rule(const Context *outer, Group *group);
