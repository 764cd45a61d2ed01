/* Chooses how many steps an epoch and a chunk take, and makes room for what a chunk records. */
#include "runtime/devices/device.h"
#include "runtime/ranks/ranks.h"

enum {
    LONGEST_EPOCH = 16,        /* a longer one saves little, and the queue of events grows with it */
    CHUNK_BUDGET = 32 << 20,   /* bytes of device memory for what a chunk may record */
    RESIDENT_BUDGET = 1 << 27, /* a resident launch is dear, so it should be long */
    CHUNK_OPS = 512,           /* a longer graph takes longer to make than it saves */
    QUEUE_BUDGET = 1 << 24,    /* events that an epoch may hold, unless it is a single step */
    CHUNK_WORK = 1 << 25,      /* neuron steps for each thread: the caller hears from us within a second */
};

bool snn_place_chunks(SnnSimulation *simulation, uint64_t log_length) {
    enum { LINE = 128, COUNTS_IN_LINE = LINE / sizeof(uint64_t) };
    snn_forget_readback(simulation);
    simulation->chunk_bytes = (sizeof(SnnChunk) + log_length * sizeof(uint32_t) + LINE - 1) / LINE * LINE;
    simulation->layout.event_counts = 2 * simulation->chunk_bytes;
    simulation->layout.event_counter_pitch =
        (simulation->model->event_counter_count / COUNTS_IN_LINE + 1) * COUNTS_IN_LINE;
    return snn_allocate_pool(simulation, SNN_POOL_CHUNKS,
                             simulation->layout.event_counts + snn_event_count_bytes(simulation));
}

/* Every neuron may fire in every step, and once more after a reset. */
static uint64_t most_logged_in_step(const SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    uint64_t sources = model->recorded_source_count;
    if (snn_has_ranks(simulation)) {
        SnnRange share = snn_local_range(simulation, model->source_count);
        sources = share.end - share.first + model->event_counter_count;
    }
    return sources * (model->has_restarts ? 2 : 1);
}

/* Ranks take the shortest that any of them needs. */
static bool choose_lengths(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    double neurons = 1, sources = model->source_count + 1.0;
    for (size_t index = 0; index < model->population_count; index++)
        neurons += model->populations[index].size;
    double bytes = (double)most_logged_in_step(simulation) * 4 + snn_sample_bytes_per_step(simulation) + 1;
    double budget = simulation->schedule == SNN_SCHEDULE_RESIDENT ? RESIDENT_BUDGET : CHUNK_BUDGET;
    simulation->epoch_steps =
        (uint32_t)fmax(1, fmin(fmin(simulation->epoch_steps, LONGEST_EPOCH), QUEUE_BUDGET / sources));
    if (snn_has_ranks(simulation) && simulation->ranks.lag > 0 && simulation->ranks.lag < simulation->epoch_steps)
        simulation->epoch_steps = simulation->ranks.lag;
    snn_device_limit_epoch(simulation);
    double epoch_steps = simulation->epoch_steps, work = (double)CHUNK_WORK * simulation->parallelism;
    double steps = fmin(fmin(SNN_LONGEST_CHUNK, budget / bytes), fmax(work / neurons, 4 * epoch_steps));
    uint32_t stages = model->step_stages.end - model->step_stages.first;
    if (stages > 1)
        steps = fmin(steps, fmax(epoch_steps, (double)CHUNK_OPS / stages));
    steps = fmax(1, fmin(steps, 0x1p32 / sources));
    uint64_t lengths[] = {(uint64_t)fmin(epoch_steps, steps), (uint64_t)steps};
    bool is_agreed = snn_allreduce(simulation, SNN_LOWEST, lengths, 2);
    simulation->epoch_steps = (uint32_t)lengths[0];
    simulation->chunk_steps = (uint32_t)(lengths[1] / lengths[0] * lengths[0]);
    return is_agreed;
}

bool snn_plan_steps(SnnSimulation *simulation) {
    return choose_lengths(simulation) &&
           snn_place_chunks(simulation, simulation->chunk_steps * most_logged_in_step(simulation)) &&
           snn_device_write(simulation, SNN_POOL_CHUNKS, simulation->layout.event_counts, simulation->event_counts,
                            snn_event_count_bytes(simulation)) &&
           snn_place_samples(simulation) && snn_load_stages(simulation) && snn_device_prepare_steps(simulation);
}

SnnChunkHeader snn_chunk_header(const SnnSimulation *simulation, const SnnChunkOrder *order) {
    int64_t slots = simulation->layout.slots;
    return (SnnChunkHeader){.first_step = order->first_step,
                            .end_step = order->first_step + order->steps,
                            .first_slot = (uint32_t)((order->first_step + slots) % slots)};
}
