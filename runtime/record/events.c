/* Sorts the log of a chunk's events and hands each recording its own. */
#include "runtime/os/host.h"
#include "runtime/record/monitor.h"
#include "runtime/record/sorting.h"

#include <string.h>

/* ---- From sorted keys to rows ---- */

static uint32_t first_at_least(const uint32_t *keys, uint32_t low, uint32_t high, uint32_t key) {
    if (low < high && keys[low] >= key) /* as it is wherever nothing is left out */
        return low;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `keys` are those of one step offset, which begin at `base`. Without `rows`, it only counts. */
static size_t hand_out_moment(const SnnModelDescription *model, const SnnRecordingDescription *recording, SnnKeys keys,
                              uint32_t base, double time, SnnEvent *rows) {
    uint32_t first = base + recording->first_source, total = model->populations[recording->group].size;
    uint32_t at = first_at_least(keys.items, 0, keys.count, first);
    uint32_t end = first_at_least(keys.items, at, keys.count, first + total), size = total / model->batch;
    if (!rows && recording->range_count == 1 && recording->ranges[1] - recording->ranges[0] == size)
        return end - at;
    size_t count = 0;
    while (at < end) {
        uint32_t instance = (keys.items[at] - first) / size, origin = first + instance * size;
        for (size_t range = 0; range < recording->range_count && at < end; range++) {
            uint32_t stop = origin + (uint32_t)recording->ranges[2 * range + 1];
            at = first_at_least(keys.items, at, end, origin + (uint32_t)recording->ranges[2 * range]);
            for (; at < end && keys.items[at] < stop; at++, count++)
                if (rows)
                    rows[count] = (SnnEvent){time, keys.items[at] - origin, instance};
        }
        at = first_at_least(keys.items, at, end, origin + size);
    }
    return count;
}

static size_t *next_rows_of(const SnnMonitor *monitor, uint32_t part) {
    return (size_t *)monitor->log_parts[part].next_rows.bytes;
}

static void hand_out(const SnnMonitor *monitor, int64_t first_step, SnnKeys keys, size_t *next_rows, bool writes) {
    const SnnModelDescription *model = monitor->model;
    uint32_t sources = monitor->device->layout.sources;
    for (uint32_t begin = 0, end; begin < keys.count; begin = end) {
        uint32_t step_offset = keys.items[begin] / sources;
        end = first_at_least(keys.items, begin, keys.count, (step_offset + 1) * sources);
        int64_t stamp = first_step + step_offset + 1;
        double time = snn_time_of(monitor->device, stamp);
        for (size_t index = 0; index < model->recording_count; index++) {
            const SnnRecorder *recorder = &monitor->recorders[index];
            if (model->recordings[index].kind == SNN_RECORDING_EVENTS && stamp >= recorder->first &&
                stamp <= recorder->last)
                next_rows[index] += hand_out_moment(
                    model, &model->recordings[index], (SnnKeys){keys.items + begin, end - begin}, step_offset * sources,
                    time, writes ? (SnnEvent *)recorder->rows.bytes + next_rows[index] : NULL);
        }
    }
}

/* ---- Sharing the work. Each part counts its rows first, so that all can write theirs at once. ---- */

/* The items are NULL without memory. */
static SnnKeys sort_and_count(SnnMonitor *monitor, const SnnChunkOrder *order, SnnKeys log, uint32_t index,
                              uint32_t part_count) {
    SnnLogPart *part = &monitor->log_parts[index];
    size_t bytes = monitor->model->recording_count * sizeof(size_t);
    part->next_rows.length = 0;
    size_t *next_rows = snn_buffer_extend(&part->next_rows, bytes);
    if (!next_rows)
        return (SnnKeys){0};
    memset(next_rows, 0, bytes);
    uint64_t span = (uint64_t)order->steps * monitor->device->layout.sources;
    SnnKeys keys = snn_sort_keys(log, (uint32_t)(span * index / part_count),
                                 (uint32_t)(span * (index + 1) / part_count), &part->room);
    hand_out(monitor, order->first_step, keys, next_rows, false);
    return keys;
}

/* Turns the parts' counts into their first rows. No row is added yet, since a failure would leave it unwritten. */
static bool make_room(SnnMonitor *monitor, size_t index, uint32_t part_count) {
    SnnRecorder *recorder = &monitor->recorders[index];
    size_t total = 0;
    for (uint32_t part = 0; part < part_count; part++) {
        size_t *next_row = &next_rows_of(monitor, part)[index], count = *next_row;
        *next_row = recorder->row_count + total;
        total += count;
    }
    if (!snn_buffer_extend(&recorder->rows, total * sizeof(SnnEvent)))
        return false;
    recorder->rows.length -= total * sizeof(SnnEvent);
    return true;
}

/* The CPU backend's whole team, since OpenMP ends the threads that a smaller one leaves out. */
static int count_threads(SnnMonitor *monitor) {
    if (monitor->device->threads == 0 && monitor->sorting_threads == 0)
        monitor->sorting_threads = (int)fmin(snn_host_threads(1), SNN_LOG_PARTS);
    return monitor->device->threads > 0 ? monitor->device->threads : monitor->sorting_threads;
}

typedef struct {
    SnnMonitor *monitor;
    const SnnChunkOrder *order;
    SnnKeys log, keys[SNN_LOG_PARTS];
    uint32_t part_count;
} Sharing;

static void sort_parts(void *state, uint32_t thread, uint32_t threads) {
    Sharing *sharing = state;
    for (uint32_t part = thread; part < sharing->part_count; part += threads)
        sharing->keys[part] = sort_and_count(sharing->monitor, sharing->order, sharing->log, part, sharing->part_count);
}

static void write_parts(void *state, uint32_t thread, uint32_t threads) {
    const Sharing *sharing = state;
    for (uint32_t part = thread; part < sharing->part_count; part += threads)
        hand_out(sharing->monitor, sharing->order->first_step, sharing->keys[part],
                 next_rows_of(sharing->monitor, part), true);
}

static bool share_log(SnnMonitor *monitor, const SnnChunkOrder *order, SnnKeys log) {
    enum { KEYS_FOR_A_PART = 1 << 12 }; /* fewer are sorted before another thread has started */
    size_t recording_count = monitor->model->recording_count;
    uint32_t part_count = log.count / KEYS_FOR_A_PART;
    int threads = part_count > 1 ? count_threads(monitor) : 1;
    part_count = (uint32_t)fmax(1, fmin(part_count, fmin(threads, SNN_LOG_PARTS)));
    Sharing sharing = {monitor, order, log, .part_count = part_count};
    snn_run_team(monitor->device, threads, sort_parts, &sharing);
    bool has_memory = true;
    for (uint32_t part = 0; part < part_count; part++)
        has_memory &= sharing.keys[part].items != NULL;
    for (size_t index = 0; has_memory && index < recording_count; index++)
        has_memory = make_room(monitor, index, part_count);
    if (!has_memory)
        return snn_fail_for_memory(monitor->device);
    snn_run_team(monitor->device, threads, write_parts, &sharing);
    const size_t *ends = next_rows_of(monitor, part_count - 1);
    for (size_t index = 0; has_memory && index < recording_count; index++)
        has_memory = snn_add_rows(monitor, index, ends[index] - monitor->recorders[index].row_count);
    return has_memory;
}

/* ---- The log ---- */

/* Leaves the keys of all ranks on the first. */
static bool gather_logs(SnnMonitor *monitor) {
    uint64_t size = monitor->log.length;
    if (!snn_add_to_send_buffer(monitor->ranks, &size, sizeof size) ||
        !snn_add_to_send_buffer(monitor->ranks, monitor->log.bytes, size) || !snn_gather_at_root(monitor->ranks))
        return false;
    monitor->log.length = 0;
    for (uint32_t rank = 0; snn_is_root(monitor->device) && rank < monitor->ranks->world.count; rank++) {
        SnnMessage message = snn_message_from(monitor->ranks, rank);
        size = *(const uint64_t *)snn_read_message(&message, sizeof size);
        if (!snn_buffer_append(&monitor->log, message.at, size))
            return snn_fail_for_memory(monitor->device);
    }
    return true;
}

static bool read_log(SnnMonitor *monitor, const SnnChunkOrder *order, uint32_t count) {
    SnnDevice *device = monitor->device;
    size_t bytes = count * sizeof(uint32_t);
    monitor->log.length = 0;
    uint32_t *keys = snn_buffer_extend(&monitor->log, bytes);
    if (!keys)
        return snn_fail_for_memory(device);
    uint64_t offset = order->side * device->chunk_bytes + sizeof(SnnChunk);
    return (count == 0 || snn_read_back(device, SNN_POOL_CHUNKS, offset, keys, bytes)) &&
           (!snn_has_ranks(device) || gather_logs(monitor));
}

bool snn_collect_events(SnnMonitor *monitor, const SnnChunkOrder *order, uint32_t count) {
    if (monitor->model->recorded_source_count == 0 || order->steps == 0)
        return true;
    if (!read_log(monitor, order, count))
        return false;
    SnnKeys log = {(const uint32_t *)monitor->log.bytes, (uint32_t)(monitor->log.length / sizeof(uint32_t))};
    return log.count == 0 || share_log(monitor, order, log);
}
