/* Adds up how strongly synapses pull on a var of each neuron; compiler/lower/synapse/coupling.c says what a strength
 * is. */
#pragma once

#include "runtime/kernel/atomics.h"

/* A neuron has two cells: the sum of its strengths, and the greatest of them above its projection's number. They are
 * integers, so that the order of threads cannot change a verdict. */
enum { SNN_STRENGTH_SCALE = 1 << 30, SNN_MOST_STRENGTH = 1 << 12, SNN_PROJECTION_BITS = 20 };

/* An infinite strength is one that params do not bound. */
SNN_FUNCTION void snn_add_strength(SNN_GLOBAL int64_t *strengths, int64_t element, int64_t projection,
                                   double strength) {
    if (!(strength > 0) || isinf(strength))
        return;
    SNN_GLOBAL uint64_t *cells = (SNN_GLOBAL uint64_t *)strengths + 2 * element;
    uint64_t units = (uint64_t)ceil(fmin(strength, (double)SNN_MOST_STRENGTH) * SNN_STRENGTH_SCALE);
    snn_atomic_add_64(cells, units);
    snn_raise_to(cells + 1, units << SNN_PROJECTION_BITS | (uint64_t)projection);
}
