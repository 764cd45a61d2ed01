/* Counts the events of each kind. The device keeps a row of counts for each tile, and the host adds them up. */
#include "runtime/record/monitor.h"

uint64_t snn_event_count_bytes(const SnnDevice *device) {
    return (uint64_t)snn_event_count_rows(device->layout.tiles) * device->layout.event_counter_pitch * sizeof(uint64_t);
}

static uint64_t local_event_count(const SnnMonitor *monitor, uint32_t event_counter) {
    uint64_t count = 0;
    for (uint64_t row = 0; row < snn_event_count_rows(monitor->device->layout.tiles); row++)
        count += monitor->event_counts[row * monitor->device->layout.event_counter_pitch + event_counter];
    return count;
}

uint64_t snn_count_events(const SnnMonitor *monitor, uint32_t event_counter) {
    return local_event_count(monitor, event_counter) + monitor->remote_event_counts[event_counter];
}

bool snn_sum_event_counts(SnnMonitor *monitor) {
    uint64_t *others = monitor->remote_event_counts;
    uint32_t count = snn_has_ranks(monitor->device) ? monitor->model->event_counter_count : 0;
    for (uint32_t event_counter = 0; event_counter < count; event_counter++)
        others[event_counter] = local_event_count(monitor, event_counter);
    bool is_done = snn_allreduce(monitor->ranks, SNN_SUM, others, count);
    for (uint32_t event_counter = 0; event_counter < count; event_counter++)
        others[event_counter] -= local_event_count(monitor, event_counter);
    return is_done;
}

bool snn_read_event_counts(SnnMonitor *monitor) {
    return snn_read_back(monitor->device, SNN_POOL_CHUNKS, monitor->device->layout.event_counts, monitor->event_counts,
                         snn_event_count_bytes(monitor->device)) &&
           snn_sum_event_counts(monitor);
}
