/* Counts the events of each kind. The device keeps a row of counts for each tile, and the host adds them up. */
#include "runtime/ranks/ranks.h"

uint64_t snn_event_count_bytes(const SnnSimulation *simulation) {
    return (uint64_t)snn_event_count_rows(simulation->layout.tiles) * simulation->layout.event_counter_pitch *
           sizeof(uint64_t);
}

static uint64_t local_event_count(const SnnSimulation *simulation, uint32_t event_counter) {
    uint64_t count = 0;
    for (uint64_t row = 0; row < snn_event_count_rows(simulation->layout.tiles); row++)
        count += simulation->event_counts[row * simulation->layout.event_counter_pitch + event_counter];
    return count;
}

uint64_t snn_count_events(const SnnSimulation *simulation, uint32_t event_counter) {
    return (simulation->is_built ? local_event_count(simulation, event_counter) : 0) +
           simulation->ranks.remote_event_counts[event_counter];
}

bool snn_sum_event_counts(SnnSimulation *simulation) {
    uint64_t *others = simulation->ranks.remote_event_counts;
    uint32_t count = snn_has_ranks(simulation) ? simulation->model->event_counter_count : 0;
    for (uint32_t event_counter = 0; event_counter < count; event_counter++)
        others[event_counter] = local_event_count(simulation, event_counter);
    bool is_done = snn_allreduce(simulation, SNN_SUM, others, count);
    for (uint32_t event_counter = 0; event_counter < count; event_counter++)
        others[event_counter] -= local_event_count(simulation, event_counter);
    return is_done;
}

bool snn_read_event_counts(SnnSimulation *simulation) {
    return snn_collect(simulation, SNN_POOL_CHUNKS, simulation->layout.event_counts, simulation->event_counts,
                       snn_event_count_bytes(simulation)) &&
           snn_sum_event_counts(simulation);
}
