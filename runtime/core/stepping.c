/* Takes steps in chunks. While the device runs one, the host collects what the one before it recorded. */
#include "runtime/core/device.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>

enum {
    LONGEST_WINDOW = 16,       /* a longer one saves little, and the queue of events grows with it */
    CHUNK_BUDGET = 32 << 20,   /* bytes of device memory for what a chunk may record */
    RESIDENT_BUDGET = 1 << 27, /* a resident launch is dear, so it should be long */
    CHUNK_TURNS = 512,         /* a longer graph takes longer to make than it saves */
    QUEUE_BUDGET = 1 << 24,    /* events that a round may hold, unless it is a single step */
    CHUNK_WORK = 1 << 25,      /* neuron steps for each thread: the caller hears from us within a second */
};

double snn_time_of(const SnnSimulation *simulation, int64_t step) {
    return (double)step * simulation->model->dt_numerator / simulation->model->dt_denominator;
}

static uint64_t tally_bytes(const SnnSimulation *simulation) {
    return (uint64_t)snn_tally_rows(simulation->layout.tiles) * simulation->layout.tally_pitch * sizeof(uint64_t);
}

bool snn_place_chunks(SnnSimulation *simulation, uint64_t log_length) {
    enum { LINE = 128, TALLIES_IN_LINE = LINE / sizeof(uint64_t) };
    snn_forget_packet(simulation);
    simulation->chunk_bytes = (sizeof(SnnChunk) + log_length * sizeof(uint32_t) + LINE - 1) / LINE * LINE;
    simulation->layout.tallies = 2 * simulation->chunk_bytes;
    simulation->layout.tally_pitch = (simulation->model->tally_count / TALLIES_IN_LINE + 1) * TALLIES_IN_LINE;
    return snn_allocate_pool(simulation, SNN_POOL_CHUNKS, simulation->layout.tallies + tally_bytes(simulation));
}

/* Every neuron may fire in every step, and once more after a reset. */
static uint64_t most_logged_in_step(const SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    uint64_t sources = model->recorded_source_count;
    if (snn_has_ranks(simulation)) {
        SnnRange share = snn_share(simulation, model->source_count);
        sources = share.end - share.first + model->tally_count;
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
    simulation->window = (uint32_t)fmax(1, fmin(fmin(simulation->window, LONGEST_WINDOW), QUEUE_BUDGET / sources));
    if (snn_has_ranks(simulation) && simulation->ranks.lag > 0 && simulation->ranks.lag < simulation->window)
        simulation->window = simulation->ranks.lag;
    snn_device_limit_window(simulation);
    double window = simulation->window, work = (double)CHUNK_WORK * simulation->parallelism;
    double steps = fmin(fmin(SNN_MOST_MOMENTS, budget / bytes), fmax(work / neurons, 4 * window));
    uint32_t stages = model->step_stages.end - model->step_stages.first;
    if (stages > 1)
        steps = fmin(steps, fmax(window, (double)CHUNK_TURNS / stages));
    steps = fmax(1, fmin(steps, 0x1p32 / sources));
    uint64_t lengths[] = {(uint64_t)fmin(window, steps), (uint64_t)steps};
    bool is_agreed = snn_combine(simulation, SNN_LOWEST, lengths, 2);
    simulation->window = (uint32_t)lengths[0];
    simulation->chunk_steps = (uint32_t)(lengths[1] / lengths[0] * lengths[0]);
    return is_agreed;
}

SnnChunkHeader snn_chunk_header(const SnnSimulation *simulation, const SnnChunkOrder *order) {
    int64_t slots = simulation->layout.slots;
    return (SnnChunkHeader){.first_step = order->first_step,
                            .end_step = order->first_step + order->steps,
                            .first_slot = (uint32_t)((order->first_step + slots) % slots)};
}

/* What was recorded before a failure is kept. */
static bool finish_chunk(SnnSimulation *simulation, SnnChunkOrder order) {
    SnnChunkHeader header;
    if (!snn_device_await_chunk(simulation, &order) ||
        !snn_collect(simulation, SNN_POOL_CHUNKS, order.side * simulation->chunk_bytes, &header, sizeof header))
        return false;
    if (header.is_void)
        return true;
    order.steps = (uint32_t)(header.end_step - header.first_step);
    bool has_succeeded = snn_read_reports(simulation, &order, &header);
    simulation->step = order.first_step + order.steps < 0 ? 0 : order.first_step + order.steps;
    return (!snn_has_ranks(simulation) || !simulation->ranks.is_failing) &&
           snn_collect_events(simulation, &order, header.event_count) &&
           (order.kind != SNN_CHUNK_STEPS || snn_collect_samples(simulation, &order)) && has_succeeded;
}

static uint64_t own_tally(const SnnSimulation *simulation, uint32_t tally) {
    uint64_t count = 0;
    for (uint64_t row = 0; row < snn_tally_rows(simulation->layout.tiles); row++)
        count += simulation->tallies[row * simulation->layout.tally_pitch + tally];
    return count;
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

static bool read_tallies(SnnSimulation *simulation) {
    return snn_collect(simulation, SNN_POOL_CHUNKS, simulation->layout.tallies, simulation->tallies,
                       tally_bytes(simulation)) &&
           snn_pool_tallies(simulation);
}

/* At time 0, the step that was last taken is one from -dt. */
static bool run_stages(SnnSimulation *simulation, SnnStageRange stages) {
    SnnChunkOrder order = {.kind = SNN_CHUNK_STAGES,
                           .stages = stages,
                           .side = 1,
                           .first_step = simulation->step - 1,
                           .steps = 1,
                           .is_alone = true};
    return stages.first == stages.end ||
           (snn_device_begin_chunk(simulation, &order) && finish_chunk(simulation, order));
}

static bool run_update(SnnSimulation *simulation, const SnnUpdateDescription *update) {
    return run_stages(simulation, update->stages) &&
           (update->rewiring < 0 || snn_rewire(simulation, &simulation->model->rewirings[update->rewiring]));
}

static bool run_due_updates(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    bool restarts = simulation->step == 0;
    for (size_t index = 0; index < model->update_count; index++) {
        const SnnUpdateDescription *update = &model->updates[index];
        if (!snn_is_update_due(simulation, update, simulation->step))
            continue;
        if (!run_update(simulation, update))
            return false;
        restarts |= update->restarts;
    }
    return !restarts || run_stages(simulation, model->opening_stages);
}

bool snn_plan_steps(SnnSimulation *simulation) {
    return choose_lengths(simulation) &&
           snn_place_chunks(simulation, simulation->chunk_steps * most_logged_in_step(simulation)) &&
           snn_device_write(simulation, SNN_POOL_CHUNKS, simulation->layout.tallies, simulation->tallies,
                            tally_bytes(simulation)) &&
           snn_place_samples(simulation) && snn_load_stages(simulation) && snn_device_prepare_steps(simulation);
}

bool snn_prepare_steps(SnnSimulation *simulation) {
    simulation->tallies = snn_allocate(simulation, tally_bytes(simulation), 1);
    return simulation->tallies && snn_plan_steps(simulation) &&
           (simulation->is_resuming || (run_due_updates(simulation) && read_tallies(simulation)));
}

static SnnChunkOrder next_order(const SnnSimulation *simulation, SnnChunkOrder last, int64_t end) {
    int64_t first = last.first_step + last.steps;
    if (end - first > simulation->chunk_steps)
        end = snn_align_with_updates(simulation, first, first + simulation->chunk_steps);
    return (SnnChunkOrder){
        .side = !last.side, .first_step = first, .steps = (uint32_t)(end - first), .follows = last.steps > 0};
}

/* Returns when a chunk ends early too. */
static bool run_chunks(SnnSimulation *simulation, int64_t end, bool *is_stopped) {
    const SnnCallbacks *callbacks = &simulation->callbacks;
    SnnChunkOrder order = next_order(simulation, (SnnChunkOrder){.side = 1, .first_step = simulation->step}, end);
    order.is_alone = order.first_step + order.steps == end;
    if (!snn_device_begin_chunk(simulation, &order))
        return false;
    while (order.steps > 0) {
        SnnChunkOrder next = next_order(simulation, order, end);
        if ((next.steps > 0 && !snn_device_begin_chunk(simulation, &next)) || !finish_chunk(simulation, order))
            return false;
        if (callbacks->progress && !callbacks->progress(callbacks->context)) {
            *is_stopped = true;
            end = next.first_step + next.steps;
        }
        if (simulation->step < next.first_step)
            return next.steps == 0 || finish_chunk(simulation, next);
        order = next;
    }
    return true;
}

/* Ranks meet within a chunk, so the host has no time for the one before. They all stop if one wants to. */
static bool run_chunk_with_ranks(SnnSimulation *simulation, int64_t end, bool *is_stopped) {
    const SnnCallbacks *callbacks = &simulation->callbacks;
    SnnChunkOrder order = next_order(simulation, (SnnChunkOrder){.side = 1, .first_step = simulation->step}, end);
    if (!snn_device_begin_chunk(simulation, &order) || !finish_chunk(simulation, order))
        return false;
    uint64_t stops = callbacks->progress && !callbacks->progress(callbacks->context);
    bool is_agreed = snn_combine(simulation, SNN_HIGHEST, &stops, 1);
    *is_stopped = stops;
    return is_agreed;
}

static bool run_until(SnnSimulation *simulation, int64_t end) {
    while (simulation->step < end) {
        int64_t update = snn_next_hosted_update(simulation, simulation->step), pause = update < end ? update : end;
        bool is_stopped = false;
        pause = pause < simulation->stamp_expiry ? pause : simulation->stamp_expiry;
        if (!(snn_has_ranks(simulation) ? run_chunk_with_ranks : run_chunks)(simulation, pause, &is_stopped) ||
            (simulation->step == simulation->stamp_expiry && !snn_erase_stamps(simulation)) ||
            (simulation->step == update && !run_due_updates(simulation)))
            return false;
        if (is_stopped)
            break;
    }
    return read_tallies(simulation);
}

SnnStatus snn_step(SnnSimulation *simulation, int64_t steps) {
    if (!snn_require_sound(simulation) || !snn_settle(simulation))
        return simulation->status;
    if (steps < 0 || steps > INT64_MAX / 2 - simulation->step)
        return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, "the number of steps is out of range"));
    simulation->is_broken = !snn_agree(simulation, run_until(simulation, simulation->step + steps));
    return snn_outcome(simulation, !simulation->is_broken);
}

SnnStatus snn_update(SnnSimulation *simulation, const char *name) {
    const SnnModelDescription *model = simulation->model;
    size_t index;
    if (!snn_require_sound(simulation) || !snn_settle(simulation) ||
        !SNN_FIND(simulation, "update", name, model->updates, model->update_count, &index))
        return simulation->status;
    simulation->is_broken = !run_update(simulation, &model->updates[index]);
    return snn_outcome(simulation, !simulation->is_broken);
}
