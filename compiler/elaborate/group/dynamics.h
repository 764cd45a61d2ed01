/* The equations, events, handlers and methods of instances whose attributes are complete. */
#pragma once

#include "compiler/elaborate/group/instance.h"

/* Elaborates the dynamics of a population's neuron and mechanisms, and its refractoriness. */
void elaborate_neuron_dynamics(const Context *context, Group *group);
/* Elaborates the dynamics of a projection's synapse and trace blocks. */
void elaborate_synapse_dynamics(const Context *context, Group *group);
