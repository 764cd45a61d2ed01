/* Lowers a model: first numbers the channels and sources that join its groups, then takes each group on its own. */
#include "compiler/lower/lowering.h"

#include <math.h>

/* Finds dt as a short decimal, so that step 3 of 0.1 ms is at 0.3 ms and not just after. */
static void split_dt(Plan *plan) {
    double denominator = 1;
    for (int digits = 0; digits <= 9; digits++, denominator *= 10) {
        plan->dt_numerator = round(plan->model->dt * denominator);
        plan->dt_denominator = denominator;
        if (plan->dt_numerator / denominator == plan->model->dt)
            return;
    }
    plan->dt_numerator = plan->model->dt;
    plan->dt_denominator = 1;
}

static void ask_for_channel(void *state, Block *block, const Statement *delivery) {
    (void)block;
    inlet_of(state, delivery->destination->member)->has_channel = true;
}

static void find_connections(Lowering *lowering) {
    const Model *model = lowering->model;
    for (size_t i = 0; i < model->projections.count; i++) {
        const Projection *projection = model->projections.items[i];
        for (size_t k = 0; k < projection->handlers.count; k++) {
            outlet_of(lowering, projection->handlers.items[k].event)->uses |= SNN_EVENT_DELIVERED;
            replace_deliveries(lowering->builder, projection->handlers.items[k].body, ask_for_channel, lowering);
        }
    }
    for (size_t i = 0; i < model->recordings.count; i++)
        if (model->recordings.items[i]->kind == RECORDING_EVENTS)
            outlet_of(lowering, model->recordings.items[i]->event)->uses |= SNN_EVENT_RECORDED;
}

static void number_channels(Lowering *lowering, const Population *population, SnnPopulationDescription *description) {
    Arena *arena = lowering->builder->arena;
    for (size_t i = 0; i < population->members.count; i++) {
        const Member *member = population->members.items[i];
        Inlet *inlet = inlet_of(lowering, member);
        if (!inlet->has_channel)
            continue;
        inlet->channel = (int)description->channel_count++;
        inlet->unit = new_scalar(lowering, arena_format(arena, "%s_unit", member->name), lowering->model->real);
        SnnChannelDescription channel = {arena_format(arena, "%s.%s", population->name, member->name),
                                         array_id(lowering, inlet->unit)};
        LIST_PUSH(arena, &lowering->plan->channels, channel);
    }
}

/* Spikes are tallied even where nothing else listens. */
static void number_sources(Lowering *lowering, const Population *population, SnnPopulationDescription *description) {
    Plan *plan = lowering->plan;
    for (size_t i = 0; i < population->events.count; i++) {
        const Event *event = population->events.items[i];
        Outlet *outlet = outlet_of(lowering, event);
        if (event->is_spike)
            description->spike = (int32_t)plan->tally_count;
        if (event->is_spike || outlet->uses)
            outlet->tally = plan->tally_count++;
        if (!outlet->uses)
            continue;
        if (population->size > (int64_t)UINT32_MAX - 1 - plan->source_count) {
            report_error(lowering->diagnostics, population->span,
                         "the network is too large: its neurons have over 2^32 events to deliver or record");
            return;
        }
        outlet->first_source = plan->source_count;
        plan->source_count += (uint32_t)population->size;
        plan->recorded_source_count += outlet->uses & SNN_EVENT_RECORDED ? (uint32_t)population->size : 0;
    }
}

static void describe_population(Lowering *lowering, const Population *population) {
    Array *first_run = lowering->first_runs[population->index] = new_scalar(lowering, "first_run", TYPE_WORD);
    SnnPopulationDescription description = {.size = (uint32_t)population->size,
                                            .first_run = array_id(lowering, first_run),
                                            .first_channel = (uint32_t)lowering->plan->channels.count,
                                            .spike = -1};
    lowering->plan->program.neuron_count += population->size;
    number_channels(lowering, population, &description);
    number_sources(lowering, population, &description);
    LIST_PUSH(lowering->builder->arena, &lowering->plan->populations, description);
}

/* The host writes these, whether or not any kernel reads them. */
static void number_settings(Lowering *lowering) {
    const Model *model = lowering->model;
    Plan *plan = lowering->plan;
    array_id(lowering, plan->seed = new_scalar(lowering, "seed", TYPE_KEY));
    array_id(lowering, plan->longest_delay = new_scalar(lowering, "longest_delay", TYPE_INT));
    array_id(lowering, plan->synapse_count = new_scalar(lowering, "all_synapses", TYPE_INT));
    for (size_t i = 0; i < model->parameters.count; i++) {
        array_id(lowering, model->parameters.items[i]->value);
        array_id(lowering, model->parameters.items[i]->is_set);
    }
    for (size_t i = 0; i < model->data.count; i++) {
        for (size_t k = 0; k < model->data.items[i]->views.count; k++) {
            array_id(lowering, model->data.items[i]->views.items[k]->values);
            array_id(lowering, model->data.items[i]->views.items[k]->shape);
        }
    }
}

static Lowering start_lowering(Builder *builder, Model *model, Diagnostics *diagnostics) {
    Arena *arena = builder->arena;
    Plan *plan = ARENA_NEW(arena, Plan);
    plan->model = model;
    plan->program.name = model->name;
    plan->program.element = new_placeholder(builder, "element", TYPE_WORD, LEVEL_STEP);
    plan->program.step = model->builtins.running_step;
    plan->integrators = ARENA_ARRAY(arena, IntegratorList, model->populations.count);
    LIST_PUSH(arena, &plan->arrays, (PlannedArray){0});
    LIST_PUSH(arena, &plan->sites, (Site){.message = ""});
    split_dt(plan);
    Lowering lowering = {.builder = builder, .diagnostics = diagnostics, .model = model, .plan = plan};
    lowering.inlets = lowering.outlets = lowering.recordings = lowering.descriptions = lowering.site_numbers =
        (Map){.arena = arena};
    for (int kernel = 0; kernel < SNN_KERNEL_TOTAL; kernel++)
        lowering.merged[kernel].arena = arena;
    lowering.first_runs = ARENA_ARRAY(arena, Array *, model->populations.count);
    return lowering;
}

Plan *lower_model(Builder *builder, Model *model, Diagnostics *diagnostics) {
    Lowering lowering = start_lowering(builder, model, diagnostics);
    number_settings(&lowering);
    find_connections(&lowering);
    for (size_t i = 0; i < model->populations.count; i++)
        describe_population(&lowering, model->populations.items[i]);
    describe_recordings(&lowering);
    for (size_t i = 0; i < model->populations.count; i++)
        lower_population(&lowering, model->populations.items[i]);
    for (size_t i = 0; i < model->projections.count; i++)
        lower_projection(&lowering, model->projections.items[i], (uint32_t)(model->populations.count + i));
    finish_merging(&lowering);
    return has_errors(diagnostics) ? NULL : lowering.plan;
}
