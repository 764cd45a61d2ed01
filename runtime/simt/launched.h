/* The device side of the launched schedule. A round is two kernels: one in which a thread takes a neuron through the
 * round's steps and queues its events, and one in which teams of threads deliver them. There is one tile. */
#pragma once

#include "runtime/portable/kernel.h"
#include "runtime/simt/dialect.h"

SNN_FUNCTION SNN_GLOBAL SnnRowQueue *snn_row_queue(const SnnContext *context) {
    return SNN_AT(context, SnnRowQueue, SNN_POOL_WORK, 0);
}

SNN_FUNCTION SNN_GLOBAL SnnQueuedRow *snn_queued_rows(const SnnContext *context) {
    return (SNN_GLOBAL SnnQueuedRow *)(snn_row_queue(context) + 1);
}

/* ---- For generated code ---- */

SNN_FUNCTION SnnReal snn_arrival(const SnnContext *context, SnnSeat seat, uint32_t slot, uint32_t channel, bool is_taken) {
    uint32_t cell = slot + snn_channel_cell(context, seat.cell, channel);
    return snn_read_sum(snn_ring(context, seat.tile), cell, context->layout.words, is_taken);
}

/* Both places are claimed before either is used, so that the two round trips overlap. */
SNN_FUNCTION void snn_emit(const SnnContext *context, uint32_t moment, uint32_t slot, uint32_t source, uint32_t uses,
                           uint32_t tally) {
    SNN_GLOBAL const uint64_t *segment = snn_segment(context, source, 0);
    uint64_t begin = 0, end = 0;
    uint32_t queued = 0, logged = 0;
    if (uses & SNN_EVENT_DELIVERED) {
        begin = segment[0];
        end = segment[1];
        queued = snn_atomic_add_32(&snn_row_queue(context)->counts[context->layout.round % 2], 1);
    }
    if (uses & SNN_EVENT_RECORDED)
        logged = snn_atomic_add_32(&snn_chunk(context)->header.event_count, 1);
    snn_atomic_add_64(SNN_AT(context, uint64_t, SNN_POOL_CHUNKS, context->layout.tallies) + tally, 1);
    if (uses & SNN_EVENT_DELIVERED) {
        SnnQueuedRow row = {begin, (uint32_t)(end - begin), snn_next_slot(context, slot)};
        snn_queued_rows(context)[queued] = row;
    }
    if (uses & SNN_EVENT_RECORDED)
        snn_event_log(context)[logged] = moment * context->layout.sources + source;
}

/* ---- Kernels that every model has ---- */

SNN_ENTRY(snn_begin) {
    if (item != 0)
        return;
    if (SNN_AT(context, SnnChunk, SNN_POOL_CHUNKS, launch.other_chunk)->header.fault != 0)
        launch.header.fault = SNN_EARLIER_FAULT;
    snn_chunk(context)->header = launch.header;
    snn_row_queue(context)->counts[0] = snn_row_queue(context)->counts[1] = 0;
}

/* Issues several loads before it uses any. */
SNN_FUNCTION void snn_deliver_row(const SnnContext *context, SnnQueuedRow row, uint32_t lane, uint32_t lanes) {
    enum { LOADS = 4 };
    SNN_GLOBAL uint32_t *ring = snn_ring(context, 0);
    uint32_t cells = snn_ring_cells(context), words = context->layout.words;
    for (uint64_t first = lane; first < row.length; first += LOADS * lanes) {
        SnnEntry entries[LOADS];
        SNN_UNROLL
        for (uint32_t load = 0; load < LOADS; load++)
            if (first + load * lanes < row.length)
                entries[load] = snn_entries(context)[row.begin + first + load * lanes];
        SNN_UNROLL
        for (uint32_t load = 0; load < LOADS; load++) {
            if (first + load * lanes >= row.length)
                continue;
            uint32_t cell = snn_wrap(row.base, entries[load].where, cells);
            if (words == 1)
                snn_atomic_add_32(ring + cell, (uint32_t)entries[load].term.whole);
            else
                snn_add_wide(ring, cell, words, entries[load].term.real);
        }
    }
}

/* A team reads its first row without waiting to hear that there is one; the queue has room for that. */
SNN_ENTRY(snn_deliver) {
    uint32_t parity = context->layout.round % 2, index = (uint32_t)item / launch.lanes;
    SnnQueuedRow row = snn_queued_rows(context)[index];
    uint32_t count = snn_row_queue(context)->counts[parity];
    if (item == 0)
        snn_row_queue(context)->counts[!parity] = 0;
    while (index < count) {
        snn_deliver_row(context, row, (uint32_t)item % launch.lanes, launch.lanes);
        index += launch.teams;
        if (index < count)
            row = snn_queued_rows(context)[index];
    }
}

SNN_ENTRY(snn_survey_wiring) {
    uint32_t tiles = context->layout.tiles;
    for (uint64_t index = item / launch.lanes; index < (uint64_t)context->layout.sources * tiles; index += launch.teams)
        snn_survey_segment(context, (uint32_t)(index / tiles), index % tiles, item % launch.lanes, launch.lanes);
}

SNN_ENTRY(snn_quantise_wiring) {
    uint32_t tiles = context->layout.tiles;
    for (uint64_t index = item / launch.lanes; index < (uint64_t)context->layout.sources * tiles; index += launch.teams)
        snn_quantise_segment(context, (uint32_t)(index / tiles), index % tiles, item % launch.lanes, launch.lanes);
}
