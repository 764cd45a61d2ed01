/* When a recording takes a sample, and where that goes. */
#pragma once

#include "runtime/portable/context.h"

SNN_FUNCTION bool snn_is_sampled(int64_t step, int64_t first, int64_t every, int64_t last) {
    return step >= first && step <= last && (every == 1 || (step - first) % every == 0);
}

SNN_FUNCTION int64_t snn_sample_row(int64_t step, int64_t first, int64_t every, int64_t mask) {
    return (every == 1 ? step - first : (step - first) / every) & mask;
}

/* For a kernel that takes no steps. */
SNN_FUNCTION int64_t snn_present_step(const SnnContext *context) { return snn_chunk(context)->header.first_step; }
