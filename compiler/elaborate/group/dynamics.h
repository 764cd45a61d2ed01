/* The equations, events, handlers and methods of instances whose slots are complete. */
#pragma once

#include "compiler/elaborate/group/instance.h"

/* Of a population's neuron and mechanisms. It includes refractoriness. */
void elaborate_neuron_dynamics(const Context *context, Group *group);
/* Of a projection's synapse, and of its `pre` and `post` blocks. */
void elaborate_synapse_dynamics(const Context *context, Group *group);
