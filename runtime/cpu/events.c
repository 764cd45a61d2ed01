/* Sends the events that a tile's neurons had, and delivers those of all tiles to its ring. */
#include "runtime/cpu/kernels.h"

void snn_emit_run(const SnnContext *context, SnnQueue *queue, SnnRun run, uint32_t moment, const uint32_t *flags,
                  uint32_t first_source, uint32_t uses, uint32_t tally) {
    enum { STRIDE = 8 }; /* events are rare, so look at several flags at once */
    uint32_t sources[SNN_LONGEST_RUN], count = 0;
    for (uint32_t first = 0; first < run.count; first += STRIDE) {
        uint64_t pairs[STRIDE / 2];
        memcpy(pairs, flags + first, sizeof pairs);
        if (first + STRIDE <= run.count && (pairs[0] | pairs[1] | pairs[2] | pairs[3]) == 0)
            continue;
        for (uint32_t lane = first; lane < first + STRIDE && lane < run.count; lane++) {
            sources[count] = first_source + run.first + lane;
            count += flags[lane];
        }
    }
    const SnnLayout *layout = &context->layout;
    SNN_AT(context, uint64_t, SNN_POOL_CHUNKS, layout->tallies)[(uint64_t)queue->tile * layout->tally_pitch + tally] +=
        count;
    SnnChunkHeader *header = &snn_chunk(context)->header;
    if (uses & SNN_EVENT_DELIVERED) {
        uint32_t base = snn_slot_cell(context, header->first_slot, moment + 1);
        for (uint32_t index = 0; index < count; index++) {
            __builtin_prefetch(snn_segment(context, sources[index], queue->tile));
            queue->events[queue->count++] = (SnnQueued){sources[index], base};
        }
    }
    if (uses & SNN_EVENT_RECORDED) {
        uint32_t *log = snn_event_log(context) + snn_atomic_add_32(&header->event_count, count);
        for (uint32_t index = 0; index < count; index++)
            log[index] = moment * layout->sources + sources[index];
    }
}

void snn_report_run(const SnnContext *context, SnnRun run, uint64_t first_place, const uint32_t *sites,
                    const double *details) {
    for (uint32_t lane = 0; lane < run.count; lane++)
        if (sites[lane] != 0)
            snn_report_fault(snn_chunk(context), first_place + snn_place(0, run.first + lane), sites[lane],
                             details ? details[lane] : 0);
}

typedef struct {
    const SnnEntry *begin, *end;
    uint32_t base;
} Segment;

/* Entries come from main memory and cells from the last cache, so both are asked for early: the next segment line by
 * line, and each cell some entries ahead. */
static void add_whole_terms(uint32_t *restrict ring, uint32_t cells, Segment segment, const SnnEntry *next) {
    enum { LINE = 8, AHEAD = 32 };
    const SnnEntry *entry = segment.begin;
    for (size_t line = 0; segment.end - entry >= LINE; entry += LINE, line++) {
        __builtin_prefetch((const void *)((uintptr_t)next + line * LINE * sizeof *next)); // NOLINT: may lie past the end
        if (segment.end - entry >= AHEAD + LINE) {
            SNN_UNROLL
            for (int index = AHEAD; index < AHEAD + LINE; index++)
                __builtin_prefetch(&ring[snn_wrap(segment.base, entry[index].where, cells)], 1);
        }
        SNN_UNROLL
        for (int index = 0; index < LINE; index++)
            ring[snn_wrap(segment.base, entry[index].where, cells)] += (uint32_t)entry[index].term.whole;
    }
    for (; entry < segment.end; entry++)
        ring[snn_wrap(segment.base, entry->where, cells)] += (uint32_t)entry->term.whole;
}

static void deliver_segments(const SnnContext *context, uint32_t tile, const Segment *segments, size_t count) {
    uint32_t *ring = snn_ring(context, tile), cells = snn_ring_cells(context), words = context->layout.words;
    for (size_t index = 0; index < count; index++) {
        Segment segment = segments[index];
        if (words == 1) {
            add_whole_terms(ring, cells, segment, segments[index + 1 < count ? index + 1 : index].begin);
            continue;
        }
        for (const SnnEntry *entry = segment.begin; entry < segment.end; entry++)
            snn_add_wide(ring, snn_wrap(segment.base, entry->where, cells), words, entry->term.real);
    }
}

/* Looks up a batch of segments before it reads any, so that their cache misses overlap. */
void snn_deliver_round(const SnnContext *context, const SnnQueue *queues, uint32_t tile) {
    enum { BATCH = 64 };
    Segment segments[BATCH];
    size_t count = 0;
    for (const SnnQueue *queue = queues; queue < queues + context->layout.tiles; queue++) {
        for (const SnnQueued *event = queue->events; event < queue->events + queue->count; event++) {
            const uint64_t *bounds = snn_segment(context, event->source, tile);
            segments[count] = (Segment){snn_entries(context) + bounds[0], snn_entries(context) + bounds[1], event->base};
            __builtin_prefetch(segments[count].begin);
            if (++count == BATCH) {
                deliver_segments(context, tile, segments, count);
                count = 0;
            }
        }
    }
    deliver_segments(context, tile, segments, count);
}
