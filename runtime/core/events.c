/* Sorts the log of a chunk's events and hands each recording its own. */
#include "runtime/ranks/ranks.h"

#include <string.h>

enum { MOST_DIGIT_BITS = 11, FEW_KEYS = 48 };

static uint32_t *sort_by_insertion(uint32_t *keys, uint32_t count) {
    for (uint32_t next = 1; next < count; next++) {
        uint32_t key = keys[next], place = next;
        for (; place > 0 && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
    return keys;
}

/* A radix sort, which moves the keys to and fro between two buffers. Returns the one that they end in. */
static uint32_t *sort_keys(uint32_t *keys, uint32_t *spare, uint32_t count, uint64_t limit) {
    int bits = 64 - __builtin_clzll(limit - 1 + (limit == 1));
    int passes = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS, digit_bits = (bits + passes - 1) / passes;
    uint32_t starts[1 << MOST_DIGIT_BITS], mask = (1U << digit_bits) - 1;
    for (int shift = 0; shift < bits; shift += digit_bits) {
        memset(starts, 0, sizeof *starts << digit_bits);
        for (uint32_t index = 0; index < count; index++)
            starts[keys[index] >> shift & mask]++;
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (uint32_t index = 0; index < count; index++)
            spare[starts[keys[index] >> shift & mask]++] = keys[index];
        uint32_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

static uint32_t first_at_least(const uint32_t *keys, uint32_t low, uint32_t high, uint32_t key) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `keys` are those of one instance in one moment, in which neuron 0 has the key `origin`. */
static bool hand_out_instance(SnnSimulation *simulation, size_t index, const uint32_t *keys, uint32_t count,
                              uint32_t origin, SnnEvent model) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    for (size_t range = 0, end = 0; range < recording->range_count && end < count; range++) {
        uint32_t begin = first_at_least(keys, (uint32_t)end, count, origin + (uint32_t)recording->ranges[2 * range]);
        end = first_at_least(keys, begin, count, origin + (uint32_t)recording->ranges[2 * range + 1]);
        if (begin == end)
            continue;
        SnnEvent *events = snn_add_rows(simulation, index, end - begin);
        if (!events)
            return false;
        for (uint32_t event = begin; event < end; event++)
            *events++ = (SnnEvent){model.t, keys[event] - origin, model.instance};
    }
    return true;
}

/* `keys` are those of one moment, which begin at `base`. */
static bool hand_out(SnnSimulation *simulation, size_t index, const uint32_t *keys, uint32_t count, uint32_t base,
                     double time) {
    const SnnModelDescription *model = simulation->model;
    const SnnRecordingDescription *recording = &model->recordings[index];
    uint32_t first = base + recording->first_source, total = model->populations[recording->group].size;
    uint32_t size = total / model->batch;
    for (uint32_t begin = first_at_least(keys, 0, count, first), end; begin < count && keys[begin] - first < total;
         begin = end) {
        uint32_t instance = (keys[begin] - first) / size, origin = first + instance * size;
        end = first_at_least(keys, begin, count - begin > 2 * (uint64_t)size ? begin + 2 * size : count, origin + size);
        if (!hand_out_instance(simulation, index, keys + begin, end - begin, origin,
                               (SnnEvent){.t = time, .instance = instance}))
            return false;
    }
    return true;
}

static bool hand_out_moment(SnnSimulation *simulation, const uint32_t *keys, uint32_t count, uint32_t base,
                            int64_t stamp) {
    double time = snn_time_of(simulation, stamp);
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecorder *recorder = &simulation->recorders[index];
        if (simulation->model->recordings[index].kind == SNN_RECORDING_EVENTS && stamp >= recorder->first &&
            stamp <= recorder->last && !hand_out(simulation, index, keys, count, base, time))
            return false;
    }
    return true;
}

/* Leaves the keys of all ranks on the first. */
static bool gather_logs(SnnSimulation *simulation) {
    uint64_t size = simulation->log.length;
    if (!snn_add_to_letter(simulation, &size, sizeof size) ||
        !snn_add_to_letter(simulation, simulation->log.bytes, size) || !snn_report_to_root(simulation))
        return false;
    simulation->log.length = 0;
    for (uint32_t rank = 0; snn_is_root(simulation) && rank < simulation->ranks.world.count; rank++) {
        SnnLetter letter = snn_letter_of(simulation, rank);
        size = *(const uint64_t *)snn_read_letter(&letter, sizeof size);
        if (!snn_buffer_append(&simulation->log, letter.at, size))
            return snn_fail_for_memory(simulation);
    }
    return true;
}

static bool read_log(SnnSimulation *simulation, const SnnChunkOrder *order, uint32_t count) {
    size_t bytes = count * sizeof(uint32_t);
    simulation->log.length = 0;
    uint32_t *keys = snn_buffer_extend(&simulation->log, bytes);
    if (!keys)
        return snn_fail_for_memory(simulation);
    uint64_t offset = order->side * simulation->chunk_bytes + sizeof(SnnChunk);
    return (count == 0 || snn_collect(simulation, SNN_POOL_CHUNKS, offset, keys, bytes)) &&
           (!snn_has_ranks(simulation) || gather_logs(simulation));
}

bool snn_collect_events(SnnSimulation *simulation, const SnnChunkOrder *order, uint32_t count) {
    if (simulation->model->recorded_source_count == 0 || order->steps == 0)
        return true;
    if (!read_log(simulation, order, count))
        return false;
    count = (uint32_t)(simulation->log.length / sizeof(uint32_t));
    if (!snn_buffer_extend(&simulation->log, simulation->log.length))
        return snn_fail_for_memory(simulation);
    uint32_t *keys = (uint32_t *)simulation->log.bytes;
    uint32_t sources = simulation->layout.sources;
    keys = count <= FEW_KEYS ? sort_by_insertion(keys, count)
                             : sort_keys(keys, keys + count, count, (uint64_t)simulation->chunk_steps * sources);
    for (uint32_t begin = 0, end; begin < count && keys[begin] / sources < order->steps; begin = end) {
        uint32_t moment = keys[begin] / sources;
        end = first_at_least(keys, begin, count, (moment + 1) * sources);
        if (!hand_out_moment(simulation, keys + begin, end - begin, moment * sources, order->first_step + moment + 1))
            return false;
    }
    return true;
}
