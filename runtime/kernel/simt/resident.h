/* The device side of the resident schedule, for CUDA. A block owns a tile for a whole chunk: a thread keeps one neuron
 * in its registers, and the nearest slots of the ring are in shared memory. A round is
 *
 *     steps | barrier | post mail, foresee draws, receive mail | barrier | deliver | barrier
 *
 * and its time is a chain of latencies, so whatever can be done while the mail travels is done then.
 *
 * Every word that passes between tiles carries a stamp, so it is its own flag and needs no fence. A tile with more
 * events than fit its mail is crowded: it posts their number, and its readers turn to its outbox. No tile gets more
 * than a round ahead of another, so two of each are enough.
 *
 * Generated code defines SNN_RESIDENT_THREADS, the most that a block may have. */
#pragma once

#include "runtime/kernel/simt/launched.h"

#define SNN_CACHE_LINE 128
#define SNN_MAIL_STAMP 0x80000000U
#define SNN_MAIL_STOP 0x40000000U
#define SNN_MAIL_CROWDED 0x20000000U
#define SNN_MAIL_EVENT 0x10000000U
#define SNN_MAIL_PAYLOAD 0x07ffffffU

/* A launch ends early after this many cycles, for the sake of display watchdogs. The host goes on from there. */
#define SNN_LONGEST_LAUNCH 80000000U
/* A tile that has not been heard from after this many polls, half a minute or so, is taken for lost. */
#define SNN_PATIENCE (1U << 26)

typedef struct {
    SnnLaunch launch;
    SnnTileMemory *memory;
    int64_t first_step; /* of the chunk */
    uint32_t started;   /* by the multiprocessor's clock */
    uint32_t round, first_moment, end_moment;
    uint32_t near_cells;
    uint32_t near_base, far_base; /* the first cell of the slot that the next round to be stepped starts with */
} SnnTile;

/* Each merged group's warps wait in code of their own, which __syncthreads does not allow. */
SNN_FUNCTION void snn_meet(void) { asm volatile("barrier.sync 0;" ::: "memory"); }

/* Hides where a value came from. Otherwise the compiler reads it anew from a slow special register at every use. */
SNN_FUNCTION uint32_t snn_keep(uint32_t value) {
    asm("" : "+r"(value));
    return value;
}

SNN_FUNCTION uint32_t *snn_near_ring(const SnnTile *tile) { return (uint32_t *)(tile->memory + 1); }

SNN_FUNCTION uint32_t *snn_mailbox(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint32_t, SNN_POOL_WORK, 0) + (tile->round % 2 * gridDim.x + owner) * SNN_MAILBOX_WORDS;
}

SNN_FUNCTION volatile uint64_t *snn_outbox(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint64_t, SNN_POOL_WORK, SNN_OUTBOXES_OFFSET(gridDim.x)) +
           (tile->round % 2 * gridDim.x + owner) * tile->launch.outbox_length;
}

/* Mailboxes start as zeros, and each use of one has the other stamp. */
SNN_FUNCTION uint32_t snn_stamp(const SnnTile *tile) { return tile->round & 2 ? 0 : SNN_MAIL_STAMP; }

/* Outboxes are never cleared, so their stamp is the time. */
SNN_FUNCTION uint64_t snn_outbox_stamp(const SnnTile *tile) {
    return (uint64_t)(tile->first_step + tile->end_moment) * (SNN_MAIL_PAYLOAD + 1);
}

SNN_FUNCTION void snn_count_poll(uint32_t *polls) {
    if (++*polls == SNN_PATIENCE)
        __trap();
}

/* ---- The two rings ---- */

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

/* `lag` is the cells of the steps that the round took after the event's. */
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

/* ---- The exchange ---- */

/* `flags` are those of a tile's first word, which is not an event if the tile is crowded. */
SNN_FUNCTION void snn_heed_flags(const SnnTile *tile, uint32_t flags, uint32_t owner) {
    SnnTileMemory *memory = tile->memory;
    if (__builtin_expect(!(flags & (SNN_MAIL_CROWDED | SNN_MAIL_STOP)), 1))
        return;
    if (flags & SNN_MAIL_CROWDED) {
        uint32_t before = atomicAdd(&memory->crowd[tile->round % 2], (flags & SNN_MAIL_PAYLOAD) << 8 | 1);
        memory->crowd_starts[before & 255] = before >> 8;
        memory->crowd_tiles[before & 255] = owner;
    }
    if (flags & SNN_MAIL_STOP)
        atomicOr(&memory->must_stop, 1);
}

/* One warp posts, a word from each of its first lanes. What it does after that is hidden in the wait. */
SNN_FUNCTION void snn_post_mail(const SnnContext *context, const SnnTile *tile, uint32_t lane) {
    SnnTileMemory *memory = tile->memory;
    uint32_t count = memory->sent_count, code = memory->sent[lane % SNN_MAIL_WORDS], stop = memory->wish_to_stop;
    uint32_t event = lane < count ? SNN_MAIL_EVENT | code : 0;
    uint32_t word = (count > SNN_MAIL_WORDS ? SNN_MAIL_CROWDED | count : event) | stop;
    if (lane < SNN_MAIL_WORDS)
        asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(snn_mailbox(context, tile, blockIdx.x) + lane),
                     "r"(word | snn_stamp(tile))
                     : "memory");
    __syncwarp();
    if (word & SNN_MAIL_EVENT)
        memory->received[atomicAdd(&memory->received_count[tile->round % 2], 1)] = code;
    if (lane != 0)
        return;
    snn_heed_flags(tile, word, blockIdx.x);
    memory->sent_count = memory->received_count[~tile->round % 2] = memory->crowd[~tile->round % 2] = 0;
    if ((uint32_t)clock() - tile->started > SNN_LONGEST_LAUNCH)
        memory->wish_to_stop = SNN_MAIL_STOP;
}

SNN_FUNCTION void snn_receive_mail(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    const uint32_t *mailbox = snn_mailbox(context, tile, owner);
    uint32_t words[SNN_MAIL_WORDS], stale, polls = 0;
    do {
        snn_count_poll(&polls);
        stale = 0;
        SNN_UNROLL
        for (int at = 0; at < SNN_MAIL_WORDS; at += 4)
            asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(words[at]), "=r"(words[at + 1]), "=r"(words[at + 2]), "=r"(words[at + 3])
                         : "l"(mailbox + at)
                         : "memory");
        SNN_UNROLL
        for (int at = 0; at < SNN_MAIL_WORDS; at++)
            stale |= words[at] ^ snn_stamp(tile);
    } while (stale & SNN_MAIL_STAMP);
    uint32_t count = 0;
    SNN_UNROLL
    for (int at = 0; at < SNN_MAIL_WORDS; at++)
        count += words[at] & SNN_MAIL_EVENT;
    count /= SNN_MAIL_EVENT;
    uint32_t *received = tile->memory->received;
    if (count > 0)
        received += atomicAdd(&tile->memory->received_count[tile->round % 2], count);
    SNN_UNROLL
    for (int at = 0; at < SNN_MAIL_WORDS; at++)
        if (words[at] & SNN_MAIL_EVENT)
            received[at] = words[at];
    snn_heed_flags(tile, words[0], owner);
}

/* ---- Delivery ---- */

SNN_FUNCTION uint32_t snn_crowded_event(const SnnContext *context, const SnnTile *tile, uint32_t index,
                                        uint32_t tiles) {
    uint32_t low = 0, polls = 0;
#pragma unroll 1
    for (uint32_t stride = 1U << (31 - __clz((int)tiles)); stride > 0; stride /= 2)
        if (low + stride < tiles && tile->memory->crowd_starts[low + stride] <= index)
            low += stride;
    volatile uint64_t *place =
        snn_outbox(context, tile, tile->memory->crowd_tiles[low]) + (index - tile->memory->crowd_starts[low]);
    uint64_t code;
    while ((code = *place ^ snn_outbox_stamp(tile)) > SNN_MAIL_PAYLOAD)
        snn_count_poll(&polls);
    return (uint32_t)code;
}

/* A team of lanes takes one event's segment. With few events, each gets a warp, as teams in one warp hold each other
 * up. */
SNN_FUNCTION void snn_deliver_to_tile(const SnnContext *context, const SnnTile *tile) {
    const SnnTileMemory *memory = tile->memory;
    uint32_t direct = memory->received_count[tile->round % 2], crowd = memory->crowd[tile->round % 2];
    uint32_t count = direct + (crowd >> 8);
    int room = __clz((int)count - 1) - __clz((int)blockDim.x) - 1; /* the log of the lanes that each could have */
    uint32_t shift = (uint32_t)min(max(room, (int)tile->launch.lane_shift), 5), lanes = 1U << shift;
    for (uint32_t index = threadIdx.x >> shift; index < count; index += blockDim.x >> shift) {
        uint32_t code = __builtin_expect(index < direct, 1)
                            ? memory->received[index]
                            : snn_crowded_event(context, tile, index - direct, crowd & 255);
        const uint64_t *segment = snn_segment(context, code & ((1U << SNN_SOURCE_BITS) - 1), blockIdx.x);
        uint64_t begin = __ldg(segment);
        uint32_t length = (uint32_t)(__ldg(segment + 1) - begin), ahead = (code & SNN_MAIL_PAYLOAD) >> SNN_SOURCE_BITS;
        uint32_t lag = (tile->end_moment - tile->first_moment - 1 - ahead) * context->layout.width;
        if (__builtin_expect(context->layout.words == 1, 1))
            snn_apply_segment(context, tile, snn_entries(context) + begin, length, lag, lanes);
        else
            snn_apply_wide_segment(context, tile, snn_entries(context) + begin, length, lag, lanes);
    }
}

/* ---- For generated code ---- */

/* One event of one neuron. Steps only note when it happens, so that they need not branch. */
typedef struct {
    uint32_t source, uses, tally;
    uint32_t moments;             /* a bit for each of the round's in which it happened */
    uint32_t row_line, row_lines; /* all its segments, in cache lines */
} SnnOutlet;

SNN_FUNCTION SnnOutlet snn_open_outlet(const SnnContext *context, uint32_t source, uint32_t uses, uint32_t tally) {
    enum { IN_A_LINE = SNN_CACHE_LINE / sizeof(SnnEntry), MOST_LINES = 1024 };
    SnnOutlet outlet = {source, uses, tally};
    if (uses & SNN_EVENT_DELIVERED) {
        outlet.row_line = (uint32_t)(*snn_segment(context, source, 0) / IN_A_LINE);
        outlet.row_lines =
            min((uint32_t)(*snn_segment(context, source + 1, 0) / IN_A_LINE) - outlet.row_line, (uint32_t)MOST_LINES);
    }
    return outlet;
}

/* Comes before the round is closed. */
SNN_FUNCTION void snn_send_events(const SnnContext *context, const SnnTile *tile, const SnnOutlet *outlet) {
    if (!(outlet->uses & SNN_EVENT_DELIVERED))
        return;
    for (uint32_t moments = outlet->moments; moments != 0; moments &= moments - 1) {
        uint32_t index = atomicInc(&tile->memory->sent_count, ~0U);
        uint32_t code = (uint32_t)(__ffs((int)moments) - 1) << SNN_SOURCE_BITS | outlet->source;
        if (index < SNN_MAIL_WORDS)
            tile->memory->sent[index] = code;
        snn_outbox(context, tile, blockIdx.x)[index] = snn_outbox_stamp(tile) | code;
    }
}

/* Brings a row into the second cache while the mail travels. */
SNN_FUNCTION void snn_prefetch_row(const SnnContext *context, const SnnOutlet *outlet) {
#if __CUDA_ARCH__ >= 900
    if (outlet->row_lines == 0)
        return;
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((uintptr_t)snn_segment(context, outlet->source, 0) /
                                                                    16 * 16),
                 "r"((gridDim.x + 1) / 2 * 16));
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((const char *)snn_entries(context) +
                                                                    (uint64_t)outlet->row_line * SNN_CACHE_LINE),
                 "r"(outlet->row_lines * SNN_CACHE_LINE));
#endif
}

/* Comes after the round is closed. */
SNN_FUNCTION void snn_log_events(const SnnContext *context, const SnnTile *tile, SnnOutlet *outlet) {
    if (outlet->moments != 0)
        snn_prefetch_row(context, outlet);
    for (; outlet->moments != 0; outlet->moments &= outlet->moments - 1) {
        snn_tally(context, blockIdx.x, outlet->tally);
        if (!(outlet->uses & SNN_EVENT_RECORDED))
            continue;
        uint32_t index = atomicInc(&tile->memory->logged_count, ~0U);
        uint32_t key =
            (tile->first_moment + __ffs((int)outlet->moments) - 1) * context->layout.sources + outlet->source;
        if (index < SNN_TILE_LOG)
            tile->memory->logged[index] = key;
        else
            snn_event_log(context)[atomicAdd(&snn_chunk(context)->header.event_count, 1)] = key;
    }
}

SNN_FUNCTION SnnReal snn_near_arrival(const SnnContext *context, const SnnTile *tile, SnnSeat seat, uint32_t slot,
                                      uint32_t channel, bool is_taken) {
    return snn_read_sum(snn_near_ring(tile), slot + seat.cell + channel * SNN_WARP, context->layout.words, is_taken);
}

SNN_FUNCTION uint32_t *snn_foreseen(const SnnContext *context, const SnnTile *tile, uint32_t ahead, uint32_t draw) {
    return snn_near_ring(tile) + tile->near_cells * context->layout.words +
           (ahead * SNN_FORESEEN_DRAWS + draw) * tile->launch.owners + threadIdx.x;
}

/* A block of words serves four neurons, so a warp draws for four steps at once. */
SNN_FUNCTION void snn_foresee_words(const SnnContext *context, const SnnTile *tile, uint32_t draw, uint64_t key,
                                    uint32_t element) {
    uint32_t position = snn_word_position(element);
#pragma unroll 1
    for (uint32_t ahead = position; ahead < tile->launch.window; ahead += 4) {
        int64_t step = tile->first_step + tile->end_moment + ahead;
        SnnBlock block = snn_philox(key, snn_word_counter(snn_word_block_number(element), step));
        uint32_t *words = snn_foreseen(context, tile, ahead, draw) - 8 * position;
        SNN_UNROLL
        for (uint32_t word = 0; word < 4; word++)
            words[8 * word] = snn_block_word(block, word);
    }
    __syncwarp();
}

SNN_FUNCTION void snn_foresee_counts(const SnnContext *context, const SnnTile *tile, uint32_t draw,
                                     const uint32_t *table) {
#pragma unroll 1
    for (uint32_t ahead = 0; ahead < tile->launch.window; ahead++)
        *snn_foreseen(context, tile, ahead, draw) = snn_count_of_word(table, *snn_foreseen(context, tile, ahead, draw));
}

SNN_FUNCTION void snn_fail_tile(const SnnTile *tile) { atomicOr(&tile->memory->wish_to_stop, SNN_MAIL_STOP); }

#define SNN_FOR_TILE_MOMENTS(context, tile)                                                                            \
    _Pragma("unroll 1") for (uint32_t moment = (tile)->first_moment, slot = (tile)->near_base;                         \
                             moment < (tile)->end_moment;                                                              \
                             moment++, slot = snn_wrap(slot, (context)->layout.width, (tile)->near_cells))

/* Follows a round's steps. The slots that they emptied become the farthest near ones. */
SNN_FUNCTION void snn_close_tile_round(const SnnContext *context, SnnTile *tile) {
    snn_meet();
    if (threadIdx.x >= blockDim.x - SNN_WARP)
        snn_post_mail(context, tile, threadIdx.x % SNN_WARP);
    uint32_t emptied = min((tile->end_moment - tile->first_moment) * context->layout.width, tile->near_cells);
    tile->near_base = snn_wrap(tile->near_base, emptied, tile->near_cells);
    tile->far_base = snn_wrap(tile->far_base, emptied, snn_ring_cells(context));
    if (tile->near_cells < snn_ring_cells(context))
        snn_move_cells(context, tile, tile->near_cells - emptied, tile->near_cells, true);
}

/* Finishes the last round, if there was one, and tells whether there is another. The last threads listen, as they are
 * the least likely to have draws to make. */
SNN_FUNCTION bool snn_open_tile_round(const SnnContext *context, SnnTile *tile) {
    bool must_stop = false;
    if (tile->end_moment > 0) {
        uint32_t owner = blockDim.x - 1 - threadIdx.x;
        if (owner < gridDim.x && owner != blockIdx.x)
            snn_receive_mail(context, tile, owner);
        snn_meet();
        must_stop = tile->memory->must_stop;
        snn_deliver_to_tile(context, tile);
        tile->round++;
    }
    snn_meet();
    tile->first_moment = tile->end_moment;
    tile->end_moment = min(tile->end_moment + tile->launch.window, context->layout.end_moment);
    return !must_stop && tile->first_moment < tile->end_moment;
}

/* For a warp without neurons. */
SNN_FUNCTION void snn_serve_tile(const SnnContext *context, SnnTile *tile) {
    while (snn_open_tile_round(context, tile))
        snn_close_tile_round(context, tile);
}

/* ---- The kernel ---- */

SNN_FUNCTION SnnTile snn_open_tile(const SnnContext *context, SnnLaunch launch) {
    const SnnChunkHeader *header = &snn_chunk(context)->header;
    extern __shared__ SnnTileMemory shared[];
    void *memory = __cvta_shared_to_generic(snn_keep((uint32_t)__cvta_generic_to_shared(shared)));
    SnnTile tile = {launch, (SnnTileMemory *)memory, header->first_step, (uint32_t)clock()};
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
        header->end_step = tile->first_step + tile->first_moment;
    snn_move_cells(context, tile, 0, tile->near_cells, false);
    snn_meet();
    for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
        snn_event_log(context)[tile->memory->log_start + index] = tile->memory->logged[index];
}

/* `SNN_RESIDENT_ENTRY { ... }` gives the rounds of one thread. Its neuron is `item`, numbered as when launched. */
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
