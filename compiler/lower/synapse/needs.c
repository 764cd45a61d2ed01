/* Looks through synapses, updates and recordings before any population is lowered, for what they need of it. */
#include "compiler/lower/synapse/sending.h"

/* ---- Updates ---- */

static void note_updated(Lowering *lowering, Owner owner, SourceSpan span) {
    if (!owner.projection)
        return;
    synapses_of(lowering, owner.projection)->is_updated = true;
    if (owner.projection->storage == STORAGE_PROCEDURAL)
        report_error(lowering->diagnostics, span,
                     "an update cannot reach the synapses of '%s': procedural storage keeps none",
                     owner.projection->name);
}

static Array *new_origin(Lowering *lowering, Owner owner, const char *group) {
    Array *origin = new_cells(lowering, owner, "origin", TYPE_INT, SCOPE_GLOBAL);
    declare_state(lowering, origin, group, "last reset");
    return origin;
}

static void note_reset(Lowering *lowering, Reset reset) {
    Owner owner = reset.owner;
    if (reset.member)
        return;
    if (owner.projection && !synapses_of(lowering, owner.projection)->origin)
        synapses_of(lowering, owner.projection)->origin = new_origin(lowering, owner, owner.projection->name);
    if (owner.population && !neuron_of(lowering, owner.population)->origin)
        neuron_of(lowering, owner.population)->origin = new_origin(lowering, owner, owner.population->name);
}

static void note_updates(Lowering *lowering) {
    Uses *uses = &lowering->used_after_step;
    for (size_t i = 0; i < lowering->model->updates.count; i++) {
        const Update *update = lowering->model->updates.items[i];
        add_block_uses(uses, update->body);
        add_block_uses(uses, update->row);
        note_updated(lowering, update->owner, update->span);
        if (update->rewires)
            synapses_of(lowering, update->owner.projection)->is_rewired = true;
        for (size_t k = 0; k < update->resets.count; k++)
            note_reset(lowering, update->resets.items[k]);
    }
    for (size_t i = 0; i < uses->foreigns.count; i++) {
        const Foreign *foreign = uses->foreigns.items[i]->foreign;
        add_expression_uses(uses, foreign->value);
        note_updated(lowering, foreign->owner, foreign->span);
    }
    for (size_t i = 0; i < uses->reductions.count; i++)
        note_updated(lowering, uses->reductions.items[i]->reduction->owner, uses->reductions.items[i]->reduction->span);
}

/* ---- Storage ---- */

static bool has_phases(const Lowering *lowering) {
    for (size_t i = 0; i < lowering->model->populations.count; i++)
        if (lowering->model->populations.items[i]->phase != lowering->first_phase)
            return true;
    return false;
}

static bool fits_wiring(const Synapses *synapses) {
    const Projection *projection = synapses->projection;
    for (size_t i = 0; i < projection->handlers.count; i++)
        if (!is_static(synapses, &projection->handlers.items[i]))
            return false;
    return projection->members.count == 0 && projection->on_step.count == 0 && !synapses->is_updated;
}

/* The wiring knows nothing of instances, and delivers only at the end of a step. */
static const SynapseLayout *choose_layout(const Synapses *synapses, bool has_static_table) {
    const Projection *projection = synapses->projection;
    if (projection->rule.kind == RULE_CONVOLUTION)
        return &KERNEL_LAYOUT;
    switch (projection->storage) {
    case STORAGE_DENSE: return &DENSE_LAYOUT;
    case STORAGE_BITMASK: return &BITMASK_LAYOUT;
    case STORAGE_PROCEDURAL: return &PROCEDURAL_LAYOUT;
    case STORAGE_SPARSE: break;
    }
    if (has_static_table && fits_wiring(synapses))
        return &STATIC_TABLE_LAYOUT;
    bool is_free = !projection->storage_span.source && !synapses->is_rewired;
    return is_free && projection->shape.count > 0 ? &DENSE_LAYOUT : &SPARSE_LAYOUT;
}

/* ---- Synapses ---- */

typedef struct {
    Synapses *synapses;
    bool is_static, is_every_step;
} Sender;

static void ask_for_input_buffer(void *state, const Statement *delivery) {
    const Sender *sender = state;
    Lowering *lowering = sender->synapses->lowering;
    const Destination *destination = delivery->destination;
    if (sender->is_static)
        input_of(lowering, destination->member)->has_channel = true;
    else if (sender->is_every_step && gathers(sender->synapses->projection, delivery))
        gathered_input_buffer(sender->synapses, destination);
    else
        exact_input_buffer(neuron_of(lowering, slice_at(sender->synapses->projection, destination->side)->population),
                           destination->member, has_after(delivery));
}

static void note_projection(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    const Projection *projection = synapses->projection;
    visit_statements(projection->on_step, STATEMENT_DELIVER, ask_for_input_buffer, &(Sender){synapses, false, true});
    for (size_t i = 0; i < projection->handlers.count; i++) {
        const Handler *handler = &projection->handlers.items[i];
        if (synapses->layout->is_static_table) {
            port_of(lowering, handler->event)->uses |= SNN_EVENT_DELIVERED;
            lowering->plan->has_static_table = true;
        } else {
            request_event_lists(neuron_of(lowering, slice_at(projection, handler->side)->population), handler->event);
        }
        visit_statements(handler->body, STATEMENT_DELIVER, ask_for_input_buffer,
                         &(Sender){synapses, is_static(synapses, handler), false});
    }
    Uses uses = uses_of_synapses(synapses);
    for (size_t i = 0; i < uses.foreigns.count; i++) {
        const Foreign *foreign = uses.foreigns.items[i]->foreign;
        if (needs_history(projection, foreign))
            history_of(neuron_of(lowering, foreign->owner.population), foreign);
    }
}

static void note_recordings(Lowering *lowering) {
    for (size_t i = 0; i < lowering->model->recordings.count; i++) {
        const Recording *recording = lowering->model->recordings.items[i];
        const void *group = recording->projection ? (void *)recording->projection : recording->slice.population;
        LIST_PUSH(lowering->builder->arena, recordings_of(lowering, group), recording);
        if (recording->kind == RECORDING_EVENTS)
            port_of(lowering, recording->event)->uses |= SNN_EVENT_RECORDED;
        if (recording->kind == RECORDING_NEURONS && recording->is_at_end)
            add_expression_uses(&lowering->used_after_step, recording->value);
    }
}

void find_needs(Lowering *lowering) {
    note_updates(lowering);
    note_recordings(lowering);
    bool has_static_table = lowering->model->batch == 1 && !has_phases(lowering);
    for (size_t i = 0; i < lowering->model->projections.count; i++) {
        Synapses *synapses = &lowering->synapses[i];
        lowering->plan->layouts[i] = synapses->layout = choose_layout(synapses, has_static_table);
        note_projection(synapses);
    }
}
