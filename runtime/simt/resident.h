/* The device side of the resident schedule, for CUDA. A block owns a tile for a whole chunk: a thread keeps one neuron in
 * its registers, and the nearest slots of the ring are in shared memory. A round is
 *
 *     steps | barrier | post mail, foresee draws, receive mail | barrier | deliver | barrier
 *
 * and its time is a chain of latencies, so whatever can be done while the mail travels is done then.
 *
 * A word of mail is its own flag and needs no fence. A tile with more events than fit is crowded: it posts their number,
 * and its readers turn to its outbox. No tile gets more than a round ahead of another, so two of each are enough. */
#pragma once

#include "runtime/simt/launched.h"

#define SNN_MAIL_STAMP 0x80000000U
#define SNN_MAIL_STOP 0x40000000U
#define SNN_MAIL_CROWDED 0x20000000U
#define SNN_MAIL_EVENT 0x10000000U
#define SNN_MAIL_PAYLOAD 0x07ffffffU

/* A launch ends early after this many cycles, for the sake of display watchdogs. The host goes on from there. */
#define SNN_LONGEST_LAUNCH 80000000
/* A tile that has not been heard from after this many polls, half a minute or so, is taken for lost. */
#define SNN_PATIENCE (1U << 26)

extern __shared__ SnnTileMemory snn_shared[];

typedef struct {
    SnnLaunch launch;
    int64_t first_step; /* of the chunk */
    long long started;
    uint32_t round, first_moment, end_moment;
    uint32_t near_cells;
    uint32_t near_base, far_base; /* the first cell of the slot that the next round to be stepped starts with */
} SnnTile;

/* Each merged group's warps wait in code of their own, which __syncthreads does not allow. */
SNN_FUNCTION void snn_meet(void) { asm volatile("barrier.sync 0;" ::: "memory"); }

SNN_FUNCTION uint32_t *snn_near_ring(void) { return (uint32_t *)(snn_shared + 1); }

SNN_FUNCTION uint32_t *snn_mailbox(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint32_t, SNN_POOL_WORK, 0) + (tile->round % 2 * gridDim.x + owner) * SNN_MAILBOX_WORDS;
}

SNN_FUNCTION uint32_t *snn_outbox(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    return SNN_AT(context, uint32_t, SNN_POOL_WORK, SNN_OUTBOXES_OFFSET(gridDim.x)) +
           (tile->round % 2 * gridDim.x + owner) * tile->launch.outbox_length;
}

/* Mailboxes start as zeros, and each use of one has the other stamp. */
SNN_FUNCTION uint32_t snn_stamp(const SnnTile *tile) { return tile->round & 2 ? 0 : SNN_MAIL_STAMP; }

/* ---- The two rings ---- */

/* Moves the cells from `first` to `end`, counted from the bases, into the near ring or out of it. A cell is always in one
 * of the two, and is zero in the other. */
SNN_FUNCTION void snn_move_cells(const SnnContext *context, const SnnTile *tile, uint32_t first, uint32_t end,
                                 bool is_inward) {
    uint4 *near = (uint4 *)snn_near_ring(), *far = (uint4 *)snn_ring(context, blockIdx.x);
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
SNN_FUNCTION void snn_apply_entry(const SnnContext *context, const SnnTile *tile, uint32_t ahead, uint32_t words, SnnEntry entry) {
    if (ahead < tile->near_cells)
        snn_add_entry(snn_near_ring(), snn_wrap(tile->near_base, ahead, tile->near_cells), words, entry);
    else
        snn_add_entry(snn_ring(context, blockIdx.x), snn_wrap(tile->far_base, ahead, snn_ring_cells(context)), words, entry);
}

/* `lag` is the cells of the steps that the round took after the event's. */
SNN_FUNCTION void snn_apply_segment(const SnnContext *context, const SnnTile *tile, const SnnEntry *segment, uint32_t length, uint32_t lag) {
    uint32_t lanes = tile->launch.lanes, first = threadIdx.x & (lanes - 1);
    if (context->layout.words > 1) {
#pragma unroll 1
        for (; first < length; first += lanes) {
            SnnEntry entry = snn_load_entry(segment + first);
            snn_apply_entry(context, tile, entry.where - lag, context->layout.words, entry);
        }
        return;
    }
#pragma unroll 1
    for (; first < length; first += SNN_LOADS * lanes) {
        SnnEntry entries[SNN_LOADS];
        snn_load_entries(segment, first, lanes, length, entries);
        SNN_UNROLL
        for (uint32_t load = 0; load < SNN_LOADS; load++)
            if (first + load * lanes < length)
                snn_apply_entry(context, tile, entries[load].where - lag, 1, entries[load]);
    }
}

/* ---- The exchange ---- */

SNN_FUNCTION void snn_accept_word(const SnnTile *tile, uint32_t word, uint32_t owner) {
    SnnTileMemory *memory = snn_shared;
    if (word & SNN_MAIL_EVENT)
        memory->received[atomicAdd(&memory->received_count[tile->round % 2], 1)] = word & SNN_MAIL_PAYLOAD;
    if (word & SNN_MAIL_CROWDED) {
        uint32_t before = atomicAdd(&memory->crowd[tile->round % 2], (word & SNN_MAIL_PAYLOAD) << 8 | 1);
        memory->crowd_starts[before & 255] = before >> 8;
        memory->crowd_tiles[before & 255] = owner;
    }
    if (word & SNN_MAIL_STOP)
        atomicOr(&memory->must_stop, 1);
}

/* One warp posts, a word from each of its first lanes. */
SNN_FUNCTION void snn_post_mail(const SnnContext *context, const SnnTile *tile, uint32_t lane) {
    SnnTileMemory *memory = snn_shared;
    uint32_t count = memory->sent_count, word = 0;
    if (count > SNN_MAIL_WORDS)
        __threadfence();
    else if (lane < count)
        word = SNN_MAIL_EVENT | memory->sent[lane];
    if (lane == 0 && count > SNN_MAIL_WORDS)
        word = SNN_MAIL_CROWDED | count;
    if (lane == 0 && (memory->has_failed || clock64() - tile->started > SNN_LONGEST_LAUNCH))
        word |= SNN_MAIL_STOP;
    if (lane < SNN_MAIL_WORDS)
        asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(snn_mailbox(context, tile, blockIdx.x) + lane),
                     "r"(word | snn_stamp(tile))
                     : "memory");
    __syncwarp();
    snn_accept_word(tile, word, blockIdx.x);
    if (lane == 0)
        memory->sent_count = memory->received_count[~tile->round % 2] = memory->crowd[~tile->round % 2] = 0;
}

SNN_FUNCTION void snn_receive_mail(const SnnContext *context, const SnnTile *tile, uint32_t owner) {
    const uint32_t *mailbox = snn_mailbox(context, tile, owner);
    uint32_t words[SNN_MAIL_WORDS], stale, polls = 0;
    do {
        if (++polls == SNN_PATIENCE)
            __trap();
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
    if (stale == 0)
        return;
    if (stale & SNN_MAIL_CROWDED)
        __threadfence();
    snn_accept_word(tile, words[0], owner);
    SNN_UNROLL
    for (int at = 1; at < SNN_MAIL_WORDS && (words[at] & SNN_MAIL_EVENT); at++)
        snn_accept_word(tile, words[at] & (SNN_MAIL_EVENT | SNN_MAIL_PAYLOAD), owner);
}

/* ---- Delivery ---- */

SNN_FUNCTION uint32_t snn_crowded_event(const SnnContext *context, const SnnTile *tile, uint32_t index, uint32_t tiles) {
    uint32_t low = 0;
    for (uint32_t stride = (SNN_MOST_TILES + 1) / 2; stride > 0; stride /= 2)
        if (low + stride < tiles && snn_shared->crowd_starts[low + stride] <= index)
            low += stride;
    return __ldcg(snn_outbox(context, tile, snn_shared->crowd_tiles[low]) + (index - snn_shared->crowd_starts[low]));
}

/* A team of lanes takes one event's segment. */
SNN_FUNCTION void snn_deliver_to_tile(const SnnContext *context, const SnnTile *tile) {
    uint32_t shift = __ffs((int)tile->launch.lanes) - 1;
    uint32_t direct = snn_shared->received_count[tile->round % 2], crowd = snn_shared->crowd[tile->round % 2];
    for (uint32_t index = threadIdx.x >> shift; index < direct + (crowd >> 8); index += tile->launch.teams) {
        uint32_t code = index < direct ? snn_shared->received[index]
                                       : snn_crowded_event(context, tile, index - direct, crowd & 255);
        const uint64_t *segment = snn_segment(context, code & ((1U << SNN_SOURCE_BITS) - 1), blockIdx.x);
        uint64_t begin = __ldg(segment);
        uint32_t length = (uint32_t)(__ldg(segment + 1) - begin);
        uint32_t lag = (tile->end_moment - tile->first_moment - 1 - (code >> SNN_SOURCE_BITS)) * context->layout.width;
        snn_apply_segment(context, tile, snn_entries(context) + begin, length, lag);
    }
}

/* ---- For generated code ---- */

/* What to ask the cache for when a neuron has an event: all its segments. */
typedef struct {
    const char *entries;
    uint32_t bytes;
} SnnRowExtent;

SNN_FUNCTION SnnRowExtent snn_find_row(const SnnContext *context, uint32_t source, uint32_t uses) {
    enum { MOST_BYTES = 1 << 17 };
    if (!(uses & SNN_EVENT_DELIVERED))
        return SnnRowExtent{};
    uint64_t begin = *snn_segment(context, source, 0) * sizeof(SnnEntry) / 16 * 16;
    uint64_t bytes = *snn_segment(context, source + 1, 0) * sizeof(SnnEntry) / 16 * 16 - begin;
    return SnnRowExtent{(const char *)snn_entries(context) + begin, bytes < MOST_BYTES ? (uint32_t)bytes : MOST_BYTES};
}

SNN_FUNCTION void snn_prefetch(const void *start, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
    if (bytes > 0)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(bytes));
#endif
}

SNN_FUNCTION void snn_emit_in_tile(const SnnContext *context, const SnnTile *tile, SnnRowExtent row, uint32_t moment,
                                   uint32_t source, uint32_t uses, uint32_t tally) {
    SnnTileMemory *memory = snn_shared;
    if (uses & SNN_EVENT_DELIVERED) {
        uint32_t index = atomicAdd(&memory->sent_count, 1);
        uint32_t code = (moment - tile->first_moment) << SNN_SOURCE_BITS | source;
        if (index < SNN_MAIL_WORDS)
            memory->sent[index] = code;
        snn_outbox(context, tile, blockIdx.x)[index] = code;
        snn_prefetch((const void *)((uintptr_t)snn_segment(context, source, 0) / 16 * 16), (gridDim.x + 1) / 2 * 16);
        snn_prefetch(row.entries, row.bytes);
    }
    if (uses & SNN_EVENT_RECORDED) {
        uint32_t index = atomicAdd(&memory->logged_count, 1), key = moment * context->layout.sources + source;
        if (index < SNN_TILE_LOG)
            memory->logged[index] = key;
        else
            snn_event_log(context)[atomicAdd(&snn_chunk(context)->header.event_count, 1)] = key;
    }
    snn_tally(context, blockIdx.x, tally);
}

SNN_FUNCTION SnnReal snn_near_arrival(const SnnContext *context, SnnSeat seat, uint32_t slot, uint32_t channel,
                                      bool is_taken) {
    return snn_read_sum(snn_near_ring(), slot + seat.cell + channel * SNN_WARP, context->layout.words, is_taken);
}

SNN_FUNCTION uint32_t *snn_foreseen(const SnnContext *context, const SnnTile *tile, uint32_t ahead, uint32_t draw) {
    return snn_near_ring() + tile->near_cells * context->layout.words +
           (ahead * SNN_FORESEEN_DRAWS + draw) * tile->launch.owners + threadIdx.x;
}

SNN_FUNCTION void snn_fail_tile(void) { atomicOr(&snn_shared->has_failed, 1); }

#define SNN_FOR_TILE_MOMENTS(context, tile)                                                                            \
    for (uint32_t moment = (tile)->first_moment, slot = (tile)->near_base; moment < (tile)->end_moment;                \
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

/* Finishes the last round, if there was one, and tells whether there is another. The last threads listen, as they are the
 * least likely to have draws to make. */
SNN_FUNCTION bool snn_open_tile_round(const SnnContext *context, SnnTile *tile) {
    bool must_stop = false;
    if (tile->end_moment > 0) {
        uint32_t owner = blockDim.x - 1 - threadIdx.x;
        if (owner < gridDim.x && owner != blockIdx.x)
            snn_receive_mail(context, tile, owner);
        snn_meet();
        must_stop = snn_shared->must_stop;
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
    SnnTile tile = {launch, header->first_step, clock64()};
    tile.near_cells = launch.near_slots * context->layout.width;
    tile.far_base = header->first_slot * context->layout.width;
    for (uint32_t word = threadIdx.x; word < sizeof(SnnTileMemory) / sizeof(uint32_t); word += blockDim.x)
        ((uint32_t *)snn_shared)[word] = 0;
    snn_move_cells(context, &tile, 0, tile.near_cells, true);
    return tile;
}

SNN_FUNCTION void snn_close_tile(const SnnContext *context, const SnnTile *tile) {
    SnnChunkHeader *header = &snn_chunk(context)->header;
    uint32_t count = min(snn_shared->logged_count, (uint32_t)SNN_TILE_LOG);
    if (threadIdx.x == 0)
        snn_shared->log_start = atomicAdd(&header->event_count, count);
    if (threadIdx.x == 0 && blockIdx.x == 0)
        header->end_step = tile->first_step + tile->first_moment;
    snn_move_cells(context, tile, 0, tile->near_cells, false);
    snn_meet();
    for (uint32_t index = threadIdx.x; index < count; index += blockDim.x)
        snn_event_log(context)[snn_shared->log_start + index] = snn_shared->logged[index];
}

/* `SNN_RESIDENT_ENTRY { ... }` gives the rounds of the thread whose neuron is `item`, as the launched schedule counts. */
#define SNN_RESIDENT_ENTRY SNN_FUNCTION void snn_reside_body(const SnnContext *context, SnnTile *tile, uint64_t item)
SNN_RESIDENT_ENTRY;

extern "C" __global__ void __launch_bounds__(SNN_TILE_THREADS, 1) snn_reside(const SnnContext context,
                                                                             const SnnLaunch launch) {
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
