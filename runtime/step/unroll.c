/* Decides which kernels a chunk runs, and in what order, for every backend. */
#include "runtime/step/stepper.h"

static int64_t next_due(const SnnDevice *device, const SnnUpdateDescription *update, int64_t after) {
    if (!update->first)
        return INT64_MAX;
    int64_t first = (int64_t)*snn_scalar(device, update->first), last = (int64_t)*snn_scalar(device, update->last);
    int64_t every = (int64_t)*snn_scalar(device, update->every);
    int64_t passed = after < first ? 0 : (after - first) / every + 1;
    return first <= last && passed <= (last - first) / every ? first + passed * every : INT64_MAX;
}

bool snn_is_update_due(const SnnDevice *device, const SnnUpdateDescription *update, int64_t step) {
    return next_due(device, update, step - 1) == step;
}

static int64_t next_update(const SnnDevice *device, int64_t after, bool is_hosted) {
    int64_t soonest = INT64_MAX;
    for (size_t index = 0; index < device->model->update_count; index++) {
        const SnnUpdateDescription *update = &device->model->updates[index];
        if (is_hosted && update->rewiring < 0 && device->schedule != SNN_SCHEDULE_RESIDENT)
            continue;
        int64_t step = next_due(device, update, after);
        soonest = step < soonest ? step : soonest;
    }
    return soonest;
}

int64_t snn_next_hosted_update(const SnnDevice *device, int64_t after) { return next_update(device, after, true); }

int64_t snn_align_with_updates(const SnnDevice *device, int64_t first, int64_t end) {
    int64_t aligned = end, rarest = 0;
    for (size_t index = 0; index < device->model->update_count; index++) {
        const SnnUpdateDescription *update = &device->model->updates[index];
        int64_t step = next_due(device, update, first);
        if (step > end || next_due(device, update, end) == INT64_MAX)
            continue;
        int64_t every = (int64_t)*snn_scalar(device, update->every);
        if (every > rarest) {
            rarest = every;
            aligned = end - (end - step) % every;
        }
    }
    return aligned;
}

typedef struct {
    SnnStepper *stepper;
    SnnOp op;
    bool has_room;
} Planner;

static void add_turn(Planner *planner, SnnKernel kernel, SnnErrand errand) {
    planner->op.kernel = kernel;
    planner->op.errand = errand;
    planner->has_room &= snn_buffer_append(&planner->stepper->ops, &planner->op, sizeof planner->op);
}

static void add_exchange(Planner *planner) {
    if (snn_has_exchanges(planner->stepper->ranks))
        add_turn(planner, SNN_KERNEL_ADVANCE, SNN_ERRAND_EXCHANGE);
}

static void add_errand(Planner *planner, SnnKernel kernel, SnnErrand errand) {
    if (snn_has_errand(planner->stepper->ranks, kernel, errand))
        add_turn(planner, kernel, errand);
}

static void add_stage(Planner *planner, SnnKernel kernel) {
    const SnnStepper *stepper = planner->stepper;
    add_errand(planner, kernel, SNN_ERRAND_FETCH);
    add_errand(planner, kernel, SNN_ERRAND_TAKE_TOTALS);
    add_turn(planner, kernel, SNN_ERRAND_NONE);
    add_errand(planner, kernel, SNN_ERRAND_HAND_ON_TOTALS);
    add_errand(planner, kernel, SNN_ERRAND_PASS_SUMS);
    if (stepper->model->kernels[kernel].steps_neurons && (stepper->ranks->lag == 0 || kernel == SNN_KERNEL_START))
        add_exchange(planner);
}

static void add_stages(Planner *planner, SnnStageRange range) {
    for (uint32_t stage = range.first; stage < range.end; stage++)
        add_stage(planner, planner->stepper->model->stages[stage]);
}

/* A reset writes histories. */
static void add_update(Planner *planner, SnnStageRange stages) {
    add_stages(planner, stages);
    if (planner->stepper->ranks->rings.length > 0)
        add_exchange(planner);
}

static void end_round(Planner *planner) {
    if (!planner->stepper->model->has_static_table)
        return;
    add_turn(planner, SNN_TURN_DELIVER, SNN_ERRAND_NONE);
    planner->op.epoch++;
}

static void add_updates(Planner *planner, int64_t step) {
    const SnnModelDescription *model = planner->stepper->model;
    planner->op.first_offset = planner->op.end_offset - 1;
    bool restarts = false;
    for (size_t index = 0; index < model->update_count; index++) {
        if (snn_is_update_due(planner->stepper->device, &model->updates[index], step)) {
            add_update(planner, model->updates[index].stages);
            restarts |= model->updates[index].restarts;
        }
    }
    if (restarts) {
        add_stages(planner, model->initial_stages);
        end_round(planner);
    }
}

/* Neurons take a whole epoch at once, unless other kernels come between their steps. An update ends an epoch. */
static void add_steps(Planner *planner, const SnnChunkOrder *order) {
    const SnnStepper *stepper = planner->stepper;
    SnnStageRange stages = stepper->model->step_stages;
    for (uint32_t first = 0, end; first < order->steps; first = end) {
        int64_t step = order->first_step + first, update = next_update(stepper->device, step, false);
        uint32_t most =
            order->steps - first < stepper->device->epoch_steps ? order->steps - first : stepper->device->epoch_steps;
        end = first + (update - step < most ? (uint32_t)(update - step) : most);
        uint32_t stride = stages.end - stages.first == 1 ? end - first : 1;
        for (uint32_t step_offset = first; step_offset < end; step_offset += stride) {
            planner->op.first_offset = step_offset;
            planner->op.end_offset = step_offset + stride;
            add_stages(planner, stages);
        }
        planner->op.first_offset = first;
        if (stepper->ranks->lag > 0)
            add_exchange(planner);
        end_round(planner);
        if (update == order->first_step + end && snn_next_hosted_update(stepper->device, update - 1) != update)
            add_updates(planner, update);
    }
}

bool snn_unroll_schedule(SnnStepper *stepper, const SnnChunkOrder *order, SnnOps *ops) {
    Planner planner = {.stepper = stepper, .op.end_offset = 1, .has_room = true};
    stepper->ops.length = stepper->device->remote_events.length = stepper->ranks->sent_count = 0;
    if (order->kind == SNN_CHUNK_STEPS) {
        add_steps(&planner, order);
    } else {
        add_update(&planner, order->stages);
        end_round(&planner);
    }
    *ops = (SnnOps){(const SnnOp *)stepper->ops.bytes, stepper->ops.length / sizeof(SnnOp)};
    return planner.has_room || snn_fail_for_memory(stepper->device);
}
