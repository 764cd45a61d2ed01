/* How a kernel tells the host of a failure, or of something that the model prints. */
#pragma once

#include "runtime/abi/context.h"
#include "runtime/kernel/atomics.h"

/* Keeps the lowest place. Its detail cannot be part of that atomic, so it goes to a slot that names the place. */
SNN_COLD_FUNCTION void snn_report_fault(SNN_GLOBAL SnnChunk *chunk, uint64_t place, uint32_t site, double detail) {
    place |= site;
    if (site == SNN_SITE_ABANDONED || snn_atomic_max_64(&chunk->header.fault, ~place) >= ~place)
        return;
    SNN_GLOBAL SnnDetail *slot = &chunk->details[snn_detail_index(place)];
    slot->value = detail;
    slot->place = place;
}

/* Whether an earlier kernel has failed. The running one's failures do not count, so that its lowest is always found. */
SNN_FUNCTION bool snn_is_cancelled(const SnnContext *context) {
    SNN_GLOBAL uint64_t *fault = &snn_chunk(context)->header.fault;
    /* On a GPU every thread asks, and only a plain load is served by its own multiprocessor's cache. */
    return ~(SNN_IS_SIMT ? *fault : snn_atomic_load_64(fault)) <
           snn_place(context->layout.first_offset, context->layout.first_item) + 1;
}

/* Whether a long loop may give up, so that one that never ends is waited for once and not by every element. */
SNN_FUNCTION bool snn_is_abandoned(const SnnContext *context) {
    return snn_atomic_load_64(&snn_chunk(context)->header.fault) != 0;
}

SNN_COLD_FUNCTION void snn_print(SNN_GLOBAL SnnChunk *chunk, uint64_t place, uint32_t site, uint32_t sequence,
                                 uint32_t kind, uint64_t bits) {
    /* Past the end the count only has to show that something was lost, and must not wrap. */
    if (*(volatile SNN_GLOBAL uint32_t *)&chunk->header.printed_count > SNN_MOST_PRINTED)
        return;
    uint32_t index = snn_atomic_add_32(&chunk->header.printed_count, 1);
    if (index >= SNN_MOST_PRINTED)
        return;
    SNN_GLOBAL SnnPrinted *printed = &chunk->printed[index];
    printed->place = place | site;
    printed->sequence = sequence;
    printed->kind = kind;
    printed->bits = bits;
}
