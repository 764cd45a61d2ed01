/* Code that makes and removes synapses: a connectivity of the user's, and the rewiring in an update. */
#pragma once

#include "compiler/elaborate/group/instance.h"

/* Fills the rule from a user's connectivity, given an argument for each parameter. Returns false after an error. */
bool elaborate_connectivity(const Context *outer, const Symbol *connectivity, const SyntaxExpression *const *arguments,
                            Rule *rule);
/* Elaborates the `row` of the context's update. */
void elaborate_row(const Context *outer, const SyntaxStatement *row);

void elaborate_add(const Context *context, const SyntaxStatement *syntax, Block *block);
void elaborate_remove(const Context *context, const SyntaxExpression *call, Block *block);
