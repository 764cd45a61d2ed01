/* Takes steps in chunks. While the device runs one, the host collects what the one before it recorded. */
#include "runtime/devices/device.h"
#include "runtime/ranks/ranks.h"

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
    return !restarts || run_stages(simulation, model->initial_stages);
}

bool snn_prepare_steps(SnnSimulation *simulation) {
    simulation->event_counts = snn_allocate(simulation, snn_event_count_bytes(simulation), 1);
    return simulation->event_counts && snn_plan_steps(simulation) &&
           (simulation->is_resuming || (run_due_updates(simulation) && snn_read_event_counts(simulation)));
}

/* Whole windows, and at least one. */
static uint32_t paced_length(const SnnSimulation *simulation) {
    uint32_t epochs = simulation->paced_steps / simulation->epoch_steps;
    return (epochs > 0 ? epochs : 1) * simulation->epoch_steps;
}

static SnnChunkOrder next_order(const SnnSimulation *simulation, SnnChunkOrder last, int64_t end) {
    int64_t first = last.first_step + last.steps;
    uint32_t most = simulation->ranks.world.uses_mpi ? paced_length(simulation) : simulation->chunk_steps;
    if (end - first > most)
        end = snn_align_with_updates(simulation, first, first + most);
    return (SnnChunkOrder){
        .side = !last.side, .first_step = first, .steps = (uint32_t)(end - first), .follows = last.steps > 0};
}

/* Returns when a chunk ends early too. */
static bool run_chunks(SnnSimulation *simulation, int64_t end, bool *is_stopped) {
    SnnChunkOrder order = next_order(simulation, (SnnChunkOrder){.side = 1, .first_step = simulation->step}, end);
    order.is_alone = order.first_step + order.steps == end;
    if (!snn_device_begin_chunk(simulation, &order))
        return false;
    while (order.steps > 0) {
        SnnChunkOrder next = next_order(simulation, order, end);
        if ((next.steps > 0 && !snn_device_begin_chunk(simulation, &next)) || !finish_chunk(simulation, order))
            return false;
        if (snn_is_told_to_stop(simulation)) {
            *is_stopped = true;
            end = next.first_step + next.steps;
        }
        if (simulation->step < next.first_step)
            return next.steps == 0 || finish_chunk(simulation, next);
        order = next;
    }
    return true;
}

/* mpirun kills its ranks a second after it has told them to stop, so their chunks must be short in wall time. */
static void pace_chunks(SnnSimulation *simulation, uint32_t steps, uint64_t microseconds) {
    enum { WANTED_MICROSECONDS = 50000, FASTEST_GROWTH = 4 };
    double fitting = (double)steps * WANTED_MICROSECONDS / (double)(microseconds + 1);
    double most = (double)FASTEST_GROWTH * paced_length(simulation);
    simulation->paced_steps = (uint32_t)fmin(fmin(fitting, most), simulation->chunk_steps);
}

/* Ranks meet within a chunk, so the host has no time for the one before. They all stop if one wants to. */
static bool run_chunk_with_ranks(SnnSimulation *simulation, int64_t end, bool *is_stopped) {
    SnnChunkOrder order = next_order(simulation, (SnnChunkOrder){.side = 1, .first_step = simulation->step}, end);
    double start = snn_seconds_now();
    if (!snn_device_begin_chunk(simulation, &order) || !finish_chunk(simulation, order))
        return false;
    enum { MICROSECONDS, STOPS, WORDS };
    uint64_t words[WORDS] = {[MICROSECONDS] = (uint64_t)(1e6 * (snn_seconds_now() - start))};
    words[STOPS] = snn_is_told_to_stop(simulation);
    bool is_agreed = snn_allreduce(simulation, SNN_HIGHEST, words, WORDS);
    *is_stopped = words[STOPS];
    pace_chunks(simulation, order.steps, words[MICROSECONDS]);
    return is_agreed;
}

static bool run_until(SnnSimulation *simulation, int64_t end) {
    while (simulation->step < end) {
        int64_t update = snn_next_hosted_update(simulation, simulation->step), pause = update < end ? update : end;
        bool is_stopped = false;
        pause = pause < simulation->stamp_expiry ? pause : simulation->stamp_expiry;
        if (!(simulation->ranks.world.uses_mpi ? run_chunk_with_ranks : run_chunks)(simulation, pause, &is_stopped) ||
            (simulation->step == simulation->stamp_expiry && !snn_erase_stamps(simulation)) ||
            (simulation->step == update && !run_due_updates(simulation)))
            return false;
        if (is_stopped)
            break;
    }
    return snn_read_event_counts(simulation);
}

SnnStatus snn_step(SnnSimulation *simulation, int64_t steps) {
    SNN_ENTER;
    if (!snn_require_sound(simulation) || !snn_settle(simulation))
        return simulation->status;
    if (steps < 0 || steps > INT64_MAX / 2 - simulation->step)
        return SNN_MISUSE(simulation, "the number of steps is out of range");
    simulation->is_broken = !snn_agree(simulation, run_until(simulation, simulation->step + steps));
    return snn_outcome(simulation, !simulation->is_broken);
}

SnnStatus snn_update(SnnSimulation *simulation, const char *name) {
    SNN_ENTER;
    const SnnModelDescription *model = simulation->model;
    size_t index;
    if (!snn_require_sound(simulation) || !snn_settle(simulation) ||
        !SNN_FIND(simulation, "update", name, model->updates, model->update_count, &index))
        return simulation->status;
    simulation->is_broken = !run_update(simulation, &model->updates[index]);
    return snn_outcome(simulation, !simulation->is_broken);
}
