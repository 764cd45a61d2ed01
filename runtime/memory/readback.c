/* Chooses what goes into the packet of a chunk, and finds it there. */
#include "runtime/devices/device.h"

enum { WORD = sizeof(uint32_t), MOST_LOGGED = SNN_PACKET_WORDS / 4 };

void snn_add_to_packet(SnnSimulation *simulation, SnnPool pool, uint64_t offset, uint64_t size) {
    SnnPacket *packet = &simulation->packet;
    uint64_t first = offset / WORD, words = (offset + size + WORD - 1) / WORD - first;
    if (packet->span_count == SNN_MOST_SPANS || words > SNN_PACKET_WORDS - packet->word_count)
        return;
    packet->word_count += (uint32_t)words;
    packet->spans[packet->span_count++] = (SnnSpan){first, pool, packet->word_count};
}

void snn_plan_packet(SnnSimulation *simulation, const SnnChunkOrder *order) {
    uint64_t chunk = order->side * simulation->chunk_bytes, log = (simulation->chunk_bytes - sizeof(SnnChunk)) / WORD;
    snn_add_to_packet(simulation, SNN_POOL_CHUNKS, chunk, sizeof(SnnChunkHeader));
    snn_add_to_packet(simulation, SNN_POOL_CHUNKS, chunk + sizeof(SnnChunk),
                      WORD * (log < MOST_LOGGED ? log : MOST_LOGGED));
    snn_add_to_packet(simulation, SNN_POOL_CHUNKS, simulation->layout.tallies,
                      simulation->pool_bytes[SNN_POOL_CHUNKS] - simulation->layout.tallies);
    if (order->kind == SNN_CHUNK_STEPS)
        snn_add_samples_to_packet(simulation, order);
}

void snn_forget_packet(SnnSimulation *simulation) { simulation->packet.span_count = simulation->packet.word_count = 0; }

bool snn_collect(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size) {
    const SnnSpan *span = simulation->packet.spans;
    for (uint64_t start = 0; span < simulation->packet.spans + simulation->packet.span_count; start = span++->end) {
        uint64_t first = span->first_word * WORD;
        if (span->pool == pool && offset >= first && offset + size <= first + (span->end - start) * WORD)
            return snn_device_read(simulation, SNN_POOL_POST, start * WORD + offset - first, bytes, size);
    }
    return snn_device_read(simulation, pool, offset, bytes, size);
}
