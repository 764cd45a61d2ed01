/* Chooses what goes into the readback buffer of a chunk, and finds it there. */
#include "runtime/devices/device.h"

enum { WORD = sizeof(uint32_t), MOST_LOGGED = SNN_READBACK_WORDS / 4 };

void snn_add_to_readback(SnnSimulation *simulation, SnnPool pool, uint64_t offset, uint64_t size) {
    SnnReadback *readback = &simulation->readback;
    uint64_t first = offset / WORD, words = (offset + size + WORD - 1) / WORD - first;
    if (readback->span_count == SNN_MOST_SPANS || words > SNN_READBACK_WORDS - readback->word_count)
        return;
    readback->word_count += (uint32_t)words;
    readback->spans[readback->span_count++] = (SnnSpan){first, pool, readback->word_count};
}

void snn_plan_readback(SnnSimulation *simulation, const SnnChunkOrder *order) {
    uint64_t chunk = order->side * simulation->chunk_bytes, log = (simulation->chunk_bytes - sizeof(SnnChunk)) / WORD;
    snn_add_to_readback(simulation, SNN_POOL_CHUNKS, chunk, sizeof(SnnChunkHeader));
    snn_add_to_readback(simulation, SNN_POOL_CHUNKS, chunk + sizeof(SnnChunk),
                        WORD * (log < MOST_LOGGED ? log : MOST_LOGGED));
    snn_add_to_readback(simulation, SNN_POOL_CHUNKS, simulation->layout.event_counts,
                        simulation->pool_bytes[SNN_POOL_CHUNKS] - simulation->layout.event_counts);
    if (order->kind == SNN_CHUNK_STEPS)
        snn_add_samples_to_readback(simulation, order);
}

void snn_forget_readback(SnnSimulation *simulation) {
    simulation->readback.span_count = simulation->readback.word_count = 0;
}

bool snn_collect(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size) {
    const SnnSpan *span = simulation->readback.spans;
    for (uint64_t start = 0; span < simulation->readback.spans + simulation->readback.span_count; start = span++->end) {
        uint64_t first = span->first_word * WORD;
        if (span->pool == pool && offset >= first && offset + size <= first + (span->end - start) * WORD)
            return snn_device_read(simulation, SNN_POOL_MAPPED, start * WORD + offset - first, bytes, size);
    }
    return snn_device_read(simulation, pool, offset, bytes, size);
}
