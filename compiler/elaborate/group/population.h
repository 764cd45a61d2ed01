/* Populations: a neuron and its mechanisms, joined into one set of members, equations and events. */
#pragma once

#include "compiler/elaborate/group/instance.h"

void instantiate_population(const Context *context, Group *group);
void elaborate_population(const Context *context, Group *group);

/* Joins the neuron's `on step` to those of its mechanisms and trace blocks. */
void finish_population(const Context *context, Group *group);
