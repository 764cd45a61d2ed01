/* Counts the events of each kind. The device keeps a row of counts for each tile, and the host adds them up. */
#include "runtime/ranks/ranks.h"

uint64_t snn_tally_bytes(const SnnSimulation *simulation) {
    return (uint64_t)snn_tally_rows(simulation->layout.tiles) * simulation->layout.tally_pitch * sizeof(uint64_t);
}

static uint64_t own_tally(const SnnSimulation *simulation, uint32_t tally) {
    uint64_t count = 0;
    for (uint64_t row = 0; row < snn_tally_rows(simulation->layout.tiles); row++)
        count += simulation->tallies[row * simulation->layout.tally_pitch + tally];
    return count;
}

uint64_t snn_count_events(const SnnSimulation *simulation, uint32_t tally) {
    return (simulation->is_built ? own_tally(simulation, tally) : 0) + simulation->ranks.other_tallies[tally];
}

bool snn_pool_tallies(SnnSimulation *simulation) {
    uint64_t *others = simulation->ranks.other_tallies;
    uint32_t count = snn_has_ranks(simulation) ? simulation->model->tally_count : 0;
    for (uint32_t tally = 0; tally < count; tally++)
        others[tally] = own_tally(simulation, tally);
    bool is_done = snn_combine(simulation, SNN_SUM, others, count);
    for (uint32_t tally = 0; tally < count; tally++)
        others[tally] -= own_tally(simulation, tally);
    return is_done;
}

bool snn_read_tallies(SnnSimulation *simulation) {
    return snn_collect(simulation, SNN_POOL_CHUNKS, simulation->layout.tallies, simulation->tallies,
                       snn_tally_bytes(simulation)) &&
           snn_pool_tallies(simulation);
}
