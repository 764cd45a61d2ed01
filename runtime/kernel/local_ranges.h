/* What a kernel asks about its MPI rank. SNN_MPI is defined for the kernels of a program that is built with MPI=1;
 * without it, every answer is a constant. */
#pragma once

#include "runtime/abi/context.h"

#ifdef SNN_MPI
#define SNN_IS_MPI true
#else
#define SNN_IS_MPI false
#endif

SNN_FUNCTION bool snn_is_split(const SnnContext *context) { return SNN_IS_MPI && context->layout.ranks > 1; }
SNN_FUNCTION bool snn_is_first_rank(const SnnContext *context) { return !SNN_IS_MPI || context->layout.rank == 0; }
SNN_FUNCTION int64_t snn_if_split(int64_t split, int64_t whole) { return SNN_IS_MPI ? split : whole; }

/* The local range of a group of the running kernel. A second table, laid out like the kernel's, has its two ends in
 * place of the group's first item and of its count. */
SNN_FUNCTION uint64_t snn_first_element(const SnnContext *context, uint64_t group) {
    return snn_is_split(context) ? snn_table(context)[context->layout.own_ranges + group] : 0;
}

SNN_FUNCTION uint64_t snn_end_element(const SnnContext *context, SNN_GLOBAL const uint64_t *row) {
    return row[snn_is_split(context) ? context->layout.own_ranges : 0];
}

/* ---- Neurons, synapses and instances ---- */

SNN_FUNCTION SnnLocalRange snn_local_neurons(const SnnContext *context, uint32_t first_run) {
    return SNN_AT(context, const SnnLocalRange, SNN_POOL_RUNS, context->layout.local_ranges)[first_run];
}

SNN_FUNCTION uint32_t snn_first_neuron(const SnnContext *context, uint32_t first_run) {
    return SNN_IS_MPI ? snn_local_neurons(context, first_run).first : 0;
}

SNN_FUNCTION bool snn_has_neuron(const SnnContext *context, uint32_t first_run, uint32_t element) {
    return !SNN_IS_MPI || element - snn_first_neuron(context, first_run) < snn_local_neurons(context, first_run).count;
}

SNN_FUNCTION bool snn_has_targets(int64_t own_first, int64_t own_end, int64_t first, int64_t count) {
    return !SNN_IS_MPI || (first < own_end && own_first < first + count);
}

SNN_FUNCTION int64_t snn_first_instance(const SnnContext *context) {
    return SNN_IS_MPI ? context->layout.first_instance : 0;
}

SNN_FUNCTION int64_t snn_end_instance(const SnnContext *context, int64_t most) {
    return SNN_IS_MPI && context->layout.end_instance < most ? context->layout.end_instance : most;
}

/* Other ranks learn of the events that they must deliver from the log. */
SNN_FUNCTION uint32_t snn_logged_uses(const SnnContext *context) {
    return SNN_IS_MPI ? context->layout.logged_uses : (uint32_t)SNN_EVENT_RECORDED;
}

/* ---- Ordered reductions: each thread has two words, its total and its count ---- */

SNN_FUNCTION int64_t snn_previous_total_i64(const SnnContext *context, int64_t thread, int64_t word, int64_t empty) {
    return snn_is_first_rank(context) ? empty : SNN_AT(context, int64_t, SNN_POOL_REMOTE, 0)[2 * thread + word];
}

SNN_FUNCTION double snn_previous_total_f64(const SnnContext *context, int64_t thread, int64_t word, double empty) {
    return snn_is_first_rank(context) ? empty
                                      : snn_f64_from_bits((uint64_t)snn_previous_total_i64(context, thread, word, 0));
}

/* Gives whether this is the last rank, and the total thus complete. */
SNN_FUNCTION bool snn_pass_total_on(const SnnContext *context, int64_t thread, uint64_t total, int64_t count) {
    if (!SNN_IS_MPI || context->layout.rank + 1 == context->layout.ranks)
        return true;
    SNN_AT(context, uint64_t, SNN_POOL_REMOTE, 0)[2 * thread] = total;
    SNN_AT(context, int64_t, SNN_POOL_REMOTE, 0)[2 * thread + 1] = count;
    return false;
}
