/* The device side of the resident schedule, for CUDA. A block owns a tile for a whole chunk: a thread keeps one neuron
 * in its registers, and the nearest slots of the ring are in shared memory. An epoch is
 *
 *     steps | barrier | send message, precompute draws, receive messages | barrier | deliver | barrier
 *
 * and its time is a chain of latencies, so whatever can be done while the messages travel is done then.
 *
 * A tile's message holds its events of the epoch. Every word that passes between tiles carries a sequence tag, so it is
 * its own flag and needs no fence. A tile with more events than fit a message sends only their number, and the others
 * read them from its overflow buffer. No tile gets more than an epoch ahead of another, so two of each are enough.
 *
 * Generated code defines SNN_RESIDENT_THREADS, the most that a block may have. */
#pragma once

#include "runtime/kernel/simt/launched.h"
#include "runtime/kernel/simt/ptx.h"

#define SNN_CACHE_LINE 128
#define SNN_MESSAGE_TAG 0x80000000U
#define SNN_MESSAGE_STOP 0x40000000U
#define SNN_MESSAGE_OVERFLOW 0x20000000U
#define SNN_MESSAGE_EVENT 0x10000000U
#define SNN_MESSAGE_PAYLOAD 0x07ffffffU

/* A launch ends early after this many cycles, for the sake of display watchdogs. The host goes on from there. */
#define SNN_LONGEST_LAUNCH 80000000U
/* A tile that has not been heard from after this many polls, half a minute or so, counts as lost. */
#define SNN_MOST_POLLS (1U << 26)

typedef struct {
    SnnLaunch launch;
    SnnTileMemory *memory;
    int64_t first_step; /* of the chunk */
    uint32_t started;   /* by the multiprocessor's clock */
    uint32_t epoch, first_offset, end_offset;
    uint32_t near_cells;
    uint32_t near_base, far_base; /* the first cell of the slot that the next epoch to be stepped starts with */
} SnnTile;

SNN_FUNCTION uint32_t *snn_near_ring(const SnnTile *tile) { return (uint32_t *)(tile->memory + 1); }

SNN_FUNCTION uint32_t *snn_message_of_tile(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint32_t, SNN_POOL_WORK, 0) + (tile->epoch % 2 * gridDim.x + owner) * SNN_MESSAGE_PITCH;
}

SNN_FUNCTION volatile uint64_t *snn_overflow_buffer(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint64_t, SNN_POOL_WORK, SNN_OVERFLOW_OFFSET(gridDim.x)) +
           (tile->epoch % 2 * gridDim.x + owner) * tile->launch.overflow_length;
}

/* Messages start as zeros, and the tag flips each time that one is written. */
SNN_FUNCTION uint32_t snn_message_tag(const SnnTile *tile) { return tile->epoch & 2 ? 0 : SNN_MESSAGE_TAG; }

/* Overflow buffers are never cleared, so their tag is the time. */
SNN_FUNCTION uint64_t snn_overflow_tag(const SnnTile *tile) {
    return (uint64_t)(tile->first_step + tile->end_offset) * (SNN_MESSAGE_PAYLOAD + 1);
}

SNN_FUNCTION void snn_count_poll(uint32_t *polls) {
    if (++*polls == SNN_MOST_POLLS)
        __trap();
}

/* ---- The near ring, in shared memory, and the far ring, in global memory ---- */

/* Moves the cells from `first` to `end`, counted from the bases, into the near ring or out of it. A cell is always in
 * one of the two, and is zero in the other. */
SNN_FUNCTION void snn_move_cells(const SnnContext *context, const SnnTile *tile, uint32_t first, uint32_t end,
                                 bool is_inward) {
    uint4 *near = (uint4 *)snn_near_ring(tile), *far = (uint4 *)snn_ring(context, blockIdx.x);
    uint32_t words = context->layout.words;
    for (uint32_t quad = first / 4 * words + threadIdx.x; quad < end / 4 * words; quad += blockDim.x) {
        uint4 *near_quad = near + snn_wrap(tile->near_base / 4 * words, quad, tile->near_cells / 4 * words);
        uint4 *far_quad = far + snn_wrap(tile->far_base / 4 * words, quad, snn_ring_cells(context) / 4 * words);
        if (is_inward)
            *near_quad = __ldcg(far_quad);
        __stcg(far_quad, is_inward ? make_uint4(0, 0, 0, 0) : *near_quad);
    }
}

/* `ahead` counts cells from the bases. */
SNN_FUNCTION void snn_add_near(const SnnTile *tile, uint32_t ahead, uint32_t words, SnnEntry entry) {
    uint32_t cell = tile->near_base + ahead;
    snn_add_entry(snn_near_ring(tile), min(cell, cell - tile->near_cells), words, entry);
}

SNN_FUNCTION void snn_add_far(const SnnContext *context, const SnnTile *tile, uint32_t ahead, uint32_t words,
                              SnnEntry entry) {
    snn_add_entry(snn_ring(context, blockIdx.x), snn_wrap(tile->far_base, ahead, snn_ring_cells(context)), words,
                  entry);
}

/* `lag` is the cells of the steps that the epoch took after the event's. */
SNN_FUNCTION void snn_apply_wide_segment(const SnnContext *context, const SnnTile *tile, const SnnEntry *segment,
                                         uint32_t length, uint32_t lag, uint32_t lanes) {
    __builtin_assume(context->layout.words > 1);
#pragma unroll 1
    for (uint32_t index = threadIdx.x & (lanes - 1); index < length; index += lanes) {
        SnnEntry entry = snn_load_entry(segment + index);
        if (entry.where - lag < tile->near_cells)
            snn_add_near(tile, entry.where - lag, context->layout.words, entry);
        else
            snn_add_far(context, tile, entry.where - lag, context->layout.words, entry);
    }
}

SNN_FUNCTION void snn_apply_segment(const SnnContext *context, const SnnTile *tile, const SnnEntry *segment,
                                    uint32_t length, uint32_t lag, uint32_t lanes) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x & (lanes - 1); first < length; first += SNN_LOADS * lanes) {
        SnnEntry entries[SNN_LOADS];
        snn_load_entries(segment, first, lanes, length, entries);
        SNN_UNROLL
        for (uint32_t load = 0; load < SNN_LOADS; load++)
            if ((entries[load].term.whole != 0) & (entries[load].where - lag < tile->near_cells))
                snn_add_near(tile, entries[load].where - lag, 1, entries[load]);
        if (__builtin_expect(tile->launch.near_slots == context->layout.slots, 1))
            continue;
        SNN_UNROLL
        for (uint32_t load = 0; load < SNN_LOADS; load++)
            if ((entries[load].term.whole != 0) & (entries[load].where - lag >= tile->near_cells))
                snn_add_far(context, tile, entries[load].where - lag, 1, entries[load]);
    }
}

/* ---- Spike exchange ---- */

/* `flags` are those of a tile's first word, which is not an event if its message overflowed. */
SNN_FUNCTION void snn_handle_flags(const SnnTile *tile, uint32_t flags, uint32_t owner) {
    SnnTileMemory *memory = tile->memory;
    if (__builtin_expect(!(flags & (SNN_MESSAGE_OVERFLOW | SNN_MESSAGE_STOP)), 1))
        return;
    if (flags & SNN_MESSAGE_OVERFLOW) {
        uint32_t before = atomicAdd(&memory->overflow[tile->epoch % 2], (flags & SNN_MESSAGE_PAYLOAD) << 8 | 1);
        memory->overflow_starts[before & 255] = before >> 8;
        memory->overflow_tiles[before & 255] = owner;
    }
    if (flags & SNN_MESSAGE_STOP)
        atomicOr(&memory->must_stop, 1);
}

/* One warp sends the message, a word from each of its first lanes. What it does after that is hidden in the wait. */
SNN_FUNCTION void snn_send_tile_message(const SnnContext *context, const SnnTile *tile, uint32_t lane) {
    SnnTileMemory *memory = tile->memory;
    uint32_t count = memory->sent_count, code = memory->sent[lane % SNN_MESSAGE_WORDS], stop = memory->stop_request;
    uint32_t event = lane < count ? SNN_MESSAGE_EVENT | code : 0;
    uint32_t word = (count > SNN_MESSAGE_WORDS ? SNN_MESSAGE_OVERFLOW | count : event) | stop;
    if (lane < SNN_MESSAGE_WORDS)
        snn_store_relaxed(snn_message_of_tile(context, tile, blockIdx.x) + lane, word | snn_message_tag(tile));
    __syncwarp();
    if (word & SNN_MESSAGE_EVENT)
        memory->received[atomicAdd(&memory->received_count[tile->epoch % 2], 1)] = code;
    if (lane != 0)
        return;
    snn_handle_flags(tile, word, blockIdx.x);
    memory->sent_count = memory->received_count[~tile->epoch % 2] = memory->overflow[~tile->epoch % 2] = 0;
    if (snn_clock() - tile->started > SNN_LONGEST_LAUNCH)
        memory->stop_request = SNN_MESSAGE_STOP;
}

SNN_FUNCTION void snn_receive_tile_message(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    const uint32_t *message = snn_message_of_tile(context, tile, owner);
    uint32_t words[SNN_MESSAGE_WORDS], stale, polls = 0;
    do {
        snn_count_poll(&polls);
        stale = 0;
        SNN_UNROLL
        for (int at = 0; at < SNN_MESSAGE_WORDS; at += 4)
            snn_load_four_relaxed(message + at, words + at);
        SNN_UNROLL
        for (int at = 0; at < SNN_MESSAGE_WORDS; at++)
            stale |= words[at] ^ snn_message_tag(tile);
    } while (stale & SNN_MESSAGE_TAG);
    uint32_t count = 0;
    SNN_UNROLL
    for (int at = 0; at < SNN_MESSAGE_WORDS; at++)
        count += words[at] & SNN_MESSAGE_EVENT;
    count /= SNN_MESSAGE_EVENT;
    uint32_t *received = tile->memory->received;
    if (count > 0)
        received += atomicAdd(&tile->memory->received_count[tile->epoch % 2], count);
    SNN_UNROLL
    for (int at = 0; at < SNN_MESSAGE_WORDS; at++)
        if (words[at] & SNN_MESSAGE_EVENT)
            received[at] = words[at];
    snn_handle_flags(tile, words[0], owner);
}

/* ---- Delivery ---- */

SNN_FUNCTION uint32_t snn_overflow_event(const SnnContext *context, const SnnTile *tile, uint32_t index,
                                         uint32_t tiles) {
    uint32_t low = 0, polls = 0;
#pragma unroll 1
    for (uint32_t stride = 1U << (31 - __clz((int)tiles)); stride > 0; stride /= 2)
        if (low + stride < tiles && tile->memory->overflow_starts[low + stride] <= index)
            low += stride;
    volatile uint64_t *place = snn_overflow_buffer(context, tile, tile->memory->overflow_tiles[low]) +
                               (index - tile->memory->overflow_starts[low]);
    uint64_t code;
    while ((code = *place ^ snn_overflow_tag(tile)) > SNN_MESSAGE_PAYLOAD)
        snn_count_poll(&polls);
    return (uint32_t)code;
}

/* A team of lanes takes one event's segment. With few events, each gets a warp, as teams in one warp hold each other
 * up. */
SNN_FUNCTION void snn_deliver_to_tile(const SnnContext *context, const SnnTile *tile) {
    const SnnTileMemory *memory = tile->memory;
    uint32_t direct = memory->received_count[tile->epoch % 2], overflow = memory->overflow[tile->epoch % 2];
    uint32_t count = direct + (overflow >> 8);
    int room = __clz((int)count - 1) - __clz((int)blockDim.x) - 1; /* the log of the lanes that each could have */
    uint32_t shift = (uint32_t)min(max(room, (int)tile->launch.lane_shift), 5), lanes = 1U << shift;
    for (uint32_t index = threadIdx.x >> shift; index < count; index += blockDim.x >> shift) {
        uint32_t code = __builtin_expect(index < direct, 1)
                            ? memory->received[index]
                            : snn_overflow_event(context, tile, index - direct, overflow & 255);
        const uint64_t *segment = snn_segment(context, code & ((1U << SNN_SOURCE_BITS) - 1), blockIdx.x);
        uint64_t begin = __ldg(segment);
        uint32_t length = (uint32_t)(__ldg(segment + 1) - begin),
                 ahead = (code & SNN_MESSAGE_PAYLOAD) >> SNN_SOURCE_BITS;
        uint32_t lag = (tile->end_offset - tile->first_offset - 1 - ahead) * context->layout.width;
        if (__builtin_expect(context->layout.words == 1, 1))
            snn_apply_segment(context, tile, snn_entries(context) + begin, length, lag, lanes);
        else
            snn_apply_wide_segment(context, tile, snn_entries(context) + begin, length, lag, lanes);
    }
}

/* ---- For generated code ---- */

/* One event of one neuron. Steps only note when it happens, so that they need not branch. */
typedef struct {
    uint32_t source, uses, event_counter;
    uint32_t step_offsets;        /* a bit for each step of the epoch in which it happened */
    uint32_t row_line, row_lines; /* all its segments, in cache lines */
} SnnEventPort;

SNN_FUNCTION SnnEventPort snn_open_event_port(const SnnContext *context, uint32_t source, uint32_t uses,
                                              uint32_t event_counter) {
    enum { IN_A_LINE = SNN_CACHE_LINE / sizeof(SnnEntry), MOST_LINES = 1024 };
    SnnEventPort port = {source, uses, event_counter};
    if (uses & SNN_EVENT_DELIVERED) {
        port.row_line = (uint32_t)(*snn_segment(context, source, 0) / IN_A_LINE);
        port.row_lines =
            min((uint32_t)(*snn_segment(context, source + 1, 0) / IN_A_LINE) - port.row_line, (uint32_t)MOST_LINES);
    }
    return port;
}

/* Queues a neuron's events for the tile's message, before the epoch is closed. */
SNN_FUNCTION void snn_send_events(const SnnContext *context, const SnnTile *tile, const SnnEventPort *port) {
    if (!(port->uses & SNN_EVENT_DELIVERED))
        return;
    for (uint32_t step_offsets = port->step_offsets; step_offsets != 0; step_offsets &= step_offsets - 1) {
        uint32_t index = atomicInc(&tile->memory->sent_count, ~0U);
        uint32_t code = (uint32_t)(__ffs((int)step_offsets) - 1) << SNN_SOURCE_BITS | port->source;
        if (index < SNN_MESSAGE_WORDS)
            tile->memory->sent[index] = code;
        snn_overflow_buffer(context, tile, blockIdx.x)[index] = snn_overflow_tag(tile) | code;
    }
}

/* Brings a row into the L2 cache while the messages travel. */
SNN_FUNCTION void snn_prefetch_row(const SnnContext *context, const SnnEventPort *port) {
    if (port->row_lines == 0)
        return;
    snn_prefetch_bytes((uintptr_t)snn_segment(context, port->source, 0) / 16 * 16, (gridDim.x + 1) / 2 * 16);
    snn_prefetch_bytes((uintptr_t)snn_entries(context) + (uint64_t)port->row_line * SNN_CACHE_LINE,
                       port->row_lines * SNN_CACHE_LINE);
}

/* Counts and records a neuron's events. This waits until the epoch is closed, so as not to delay the message. */
SNN_FUNCTION void snn_log_events(const SnnContext *context, const SnnTile *tile, SnnEventPort *port) {
    if (port->step_offsets != 0)
        snn_prefetch_row(context, port);
    for (; port->step_offsets != 0; port->step_offsets &= port->step_offsets - 1) {
        snn_count_event(context, blockIdx.x, port->event_counter);
        if (!(port->uses & SNN_EVENT_RECORDED))
            continue;
        uint32_t index = atomicInc(&tile->memory->logged_count, ~0U);
        uint32_t key =
            (tile->first_offset + __ffs((int)port->step_offsets) - 1) * context->layout.sources + port->source;
        if (index < SNN_TILE_LOG)
            tile->memory->logged[index] = key;
        else
            snn_event_log(context)[atomicAdd(&snn_chunk(context)->header.event_count, 1)] = key;
    }
}

SNN_FUNCTION SnnReal snn_near_arrival(const SnnContext *context, const SnnTile *tile, SnnBufferAddress address,
                                      uint32_t slot, uint32_t channel, bool is_taken) {
    return snn_read_sum(snn_near_ring(tile), slot + address.cell + channel * SNN_WARP, context->layout.words, is_taken);
}

SNN_FUNCTION uint32_t *snn_precomputed_draw(const SnnContext *context, const SnnTile *tile, uint32_t ahead,
                                            uint32_t draw) {
    return snn_near_ring(tile) + tile->near_cells * context->layout.words +
           (ahead * SNN_PRECOMPUTED_DRAWS + draw) * tile->launch.owners + threadIdx.x;
}

/* A block of words serves four neurons, so a warp draws for four steps at once. */
SNN_FUNCTION void snn_precompute_words(const SnnContext *context, const SnnTile *tile, uint32_t draw, uint64_t key,
                                       uint32_t element) {
    uint32_t position = snn_word_position(element);
#pragma unroll 1
    for (uint32_t ahead = position; ahead < tile->launch.epoch_steps; ahead += 4) {
        int64_t step = tile->first_step + tile->end_offset + ahead;
        SnnBlock block = snn_philox(key, snn_word_counter(snn_word_block_number(element), step));
        uint32_t *words = snn_precomputed_draw(context, tile, ahead, draw) - 8 * position;
        SNN_UNROLL
        for (uint32_t word = 0; word < 4; word++)
            words[8 * word] = snn_block_word(block, word);
    }
    __syncwarp();
}

SNN_FUNCTION void snn_precompute_counts(const SnnContext *context, const SnnTile *tile, uint32_t draw,
                                        const uint32_t *table) {
#pragma unroll 1
    for (uint32_t ahead = 0; ahead < tile->launch.epoch_steps; ahead++)
        *snn_precomputed_draw(context, tile, ahead, draw) =
            snn_count_of_word(table, *snn_precomputed_draw(context, tile, ahead, draw));
}

SNN_FUNCTION void snn_fail_tile(const SnnTile *tile) { atomicOr(&tile->memory->stop_request, SNN_MESSAGE_STOP); }

#define SNN_FOR_TILE_STEPS(context, tile)                                                                              \
    _Pragma("unroll 1") for (uint32_t step_offset = (tile)->first_offset, slot = (tile)->near_base;                    \
                             step_offset < (tile)->end_offset;                                                         \
                             step_offset++, slot = snn_wrap(slot, (context)->layout.width, (tile)->near_cells))

/* Sends the tile's message after an epoch's steps. The slots that they emptied become the farthest near ones. */
SNN_FUNCTION void snn_close_tile_epoch(const SnnContext *context, SnnTile *tile) {
    snn_barrier();
    if (threadIdx.x >= blockDim.x - SNN_WARP)
        snn_send_tile_message(context, tile, threadIdx.x % SNN_WARP);
    uint32_t emptied = min((tile->end_offset - tile->first_offset) * context->layout.width, tile->near_cells);
    tile->near_base = snn_wrap(tile->near_base, emptied, tile->near_cells);
    tile->far_base = snn_wrap(tile->far_base, emptied, snn_ring_cells(context));
    if (tile->near_cells < snn_ring_cells(context))
        snn_move_cells(context, tile, tile->near_cells - emptied, tile->near_cells, true);
}

/* Finishes the last epoch, if there was one, and tells whether there is another. The last threads receive, as they are
 * the least likely to have draws to make. */
SNN_FUNCTION bool snn_open_tile_epoch(const SnnContext *context, SnnTile *tile) {
    bool must_stop = false;
    if (tile->end_offset > 0) {
        uint32_t owner = blockDim.x - 1 - threadIdx.x;
        if (owner < gridDim.x && owner != blockIdx.x)
            snn_receive_tile_message(context, tile, owner);
        snn_barrier();
        must_stop = tile->memory->must_stop;
        snn_deliver_to_tile(context, tile);
        tile->epoch++;
    }
    snn_barrier();
    tile->first_offset = tile->end_offset;
    tile->end_offset = min(tile->end_offset + tile->launch.epoch_steps, context->layout.end_offset);
    return !must_stop && tile->first_offset < tile->end_offset;
}

/* A warp without neurons still receives and delivers. */
SNN_FUNCTION void snn_serve_tile(const SnnContext *context, SnnTile *tile) {
    while (snn_open_tile_epoch(context, tile))
        snn_close_tile_epoch(context, tile);
}

/* ---- The kernel ---- */

SNN_FUNCTION SnnTile snn_open_tile(const SnnContext *context, SnnLaunch launch) {
    const SnnChunkHeader *header = &snn_chunk(context)->header;
    void *memory = snn_shared_memory();
    SnnTile tile = {launch, (SnnTileMemory *)memory, header->first_step, snn_clock()};
    tile.near_cells = launch.near_slots * context->layout.width;
    tile.far_base = header->first_slot * context->layout.width;
    for (uint32_t word = threadIdx.x; word < sizeof(SnnTileMemory) / sizeof(uint32_t); word += blockDim.x)
        ((uint32_t *)memory)[word] = 0;
    snn_move_cells(context, &tile, 0, tile.near_cells, true);
    return tile;
}

SNN_FUNCTION void snn_close_tile(const SnnContext *context, const SnnTile *tile) {
    SnnChunkHeader *header = &snn_chunk(context)->header;
    uint32_t count = min(tile->memory->logged_count, (uint32_t)SNN_TILE_LOG);
    if (threadIdx.x == 0)
        tile->memory->log_start = atomicAdd(&header->event_count, count);
    if (threadIdx.x == 0 && blockIdx.x == 0)
        header->end_step = tile->first_step + tile->first_offset;
    snn_move_cells(context, tile, 0, tile->near_cells, false);
    snn_barrier();
    for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
        snn_event_log(context)[tile->memory->log_start + index] = tile->memory->logged[index];
}

/* `SNN_RESIDENT_ENTRY { ... }` gives the epochs of one thread. Its neuron is `item`, numbered as when launched. */
#define SNN_RESIDENT_ENTRY SNN_FUNCTION void snn_reside_body(const SnnContext *context, SnnTile *tile, uint64_t item)
SNN_RESIDENT_ENTRY;

extern "C" __global__ void __launch_bounds__(SNN_RESIDENT_THREADS, 1)
    snn_reside(const SnnContext context, const SnnLaunch launch) {
    if (snn_chunk(&context)->header.fault == SNN_EARLIER_FAULT || snn_chunk(&context)->header.is_void)
        return;
    SnnTile tile = snn_open_tile(&context, launch);
    uint64_t item = SNN_AT(&context, uint64_t, SNN_POOL_WORK,
                           SNN_ITEMS_OFFSET(gridDim.x))[threadIdx.x / SNN_WARP * gridDim.x + blockIdx.x];
    if (item == SNN_NO_ITEM)
        snn_serve_tile(&context, &tile);
    else
        snn_reside_body(&context, &tile, item + threadIdx.x % SNN_WARP);
    snn_close_tile(&context, &tile);
}
