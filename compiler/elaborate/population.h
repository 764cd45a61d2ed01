/* Populations: a neuron and its mechanisms, joined into one set of members, equations and events. */
#pragma once

#include "compiler/elaborate/instance.h"

void elaborate_population(const Context *context, Group *group);

/* dynamics.c: the equations, events, handlers, method and refractoriness of a group whose slots are complete. */
void elaborate_dynamics(const Context *context, Group *group);
/* Gives METHOD_DEFAULT if the instance states none, or one that does not exist. */
Method read_method(const Context *outer, Instance *instance);
