/* Updates and resets. Rules are instantiated after all groups are, and the rest follows all code of the groups. */
#pragma once

#include "compiler/elaborate/group/instance.h"

/* instantiate_rule and complete_rule do nothing for an update without a rule. */
void instantiate_rule(const Context *context, Group *update);
void complete_rule(const Context *context, Group *update);

void elaborate_update(const Context *context, Group *update);

/* reset.c */
void elaborate_reset(const Context *context, SyntaxExpressions targets, Update *update);
