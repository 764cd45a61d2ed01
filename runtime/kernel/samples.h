/* When a recording takes a sample, and where that goes. */
#pragma once

#include "runtime/abi/context.h"

/* Division is long, and most recordings sample every step, so it is kept out of the way. */
SNN_COLD_FUNCTION int64_t snn_count_intervals(int64_t steps, int64_t every) { return steps / every; }

SNN_FUNCTION int64_t snn_sample_number(int64_t step, int64_t first, int64_t every) {
    return __builtin_expect(every == 1, 1) ? step - first : snn_count_intervals(step - first, every);
}

SNN_FUNCTION bool snn_is_sampled(int64_t step, int64_t first, int64_t every, int64_t last) {
    return (step >= first) & (step <= last) & (snn_sample_number(step, first, every) * every == step - first);
}

SNN_FUNCTION int64_t snn_sample_row(int64_t step, int64_t first, int64_t every, int64_t mask) {
    return snn_sample_number(step, first, every) & mask;
}

/* For a kernel that takes no steps. */
SNN_FUNCTION int64_t snn_present_step(const SnnContext *context) { return snn_chunk(context)->header.first_step; }
