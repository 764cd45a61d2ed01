/* Lists the arrays that a checkpoint holds. Their names are part of its format (docs/checkpoints.md), so they come from
 * the model alone. The resume kernel must compute again whatever else lasts from one step to the next. */
#include "compiler/lower/layout/layout.h"

#include <assert.h>

typedef struct {
    Lowering *lowering;
    Owner owner;
    Map names; /* that the group has used */
} Lister;

static char cell_kind(Type type) {
    if (is_real(type))
        return 'f';
    return type == TYPE_BOOL ? 'b' : 'i';
}

/* Two lets of different mechanisms may have one name. */
static const char *name_subject(Lister *lister, const char *what, const char *member) {
    Arena *arena = lister->lowering->builder->arena;
    const char *group = group_name(lister->lowering->model, group_number(lister->lowering, lister->owner));
    const char *subject = member ? arena_format(arena, "%s.%s", group, member) : group;
    while (map_get(&lister->names, arena_format(arena, "%s %s", what, subject)))
        subject = arena_format(arena, "%s'", subject);
    map_put(&lister->names, arena_format(arena, "%s %s", what, subject), lister);
    return subject;
}

/* `array` and `member` may be NULL. */
static void save(Lister *lister, SnnSavedKind kind, const char *what, const char *member, Array *array) {
    Lowering *lowering = lister->lowering;
    if (!array)
        return;
    SnnSavedDescription saved = {.what = what,
                                 .subject = name_subject(lister, what, member),
                                 .kind = kind,
                                 .cell_kind = cell_kind(array->type),
                                 .group = group_number(lowering, lister->owner),
                                 .array = array_id(lowering, array)};
    LIST_PUSH(lowering->builder->arena, &lowering->plan->saved_arrays, saved);
}

static void save_member(Lister *lister, const Member *member, bool is_grid) {
    if (member->kind == MEMBER_RESIDUAL)
        save(lister, SNN_SAVED_RESIDUALS, is_grid ? "residual-grid" : "residual", member->name, member->state);
    else
        save(lister, SNN_SAVED_VALUES, is_grid ? "grid" : "var", member->name, member->state);
}

static void save_input_buffer(Lister *lister, const InputBuffer *buffer) {
    if (is_same_owner(buffer->owner, lister->owner))
        save(lister, buffer->saved_kind, buffer->saved_as, buffer->destination->member->name, buffer->cells);
}

static void list_population(Lowering *lowering, const Neuron *neuron) {
    const Population *population = neuron->population;
    Lister lister = {lowering, population_owner(population), {.arena = lowering->builder->arena}};
    for (size_t i = 0; i < population->members.count; i++) {
        const Member *member = population->members.items[i];
        const Input *input = input_of(lowering, member);
        save_member(&lister, member, false);
        for (size_t k = 0; k < input->buffers.count; k++)
            save_input_buffer(&lister, input->buffers.items[k]);
        save(&lister, SNN_SAVED_VALUES, "arrived", member->name, input->kept);
    }
    for (size_t i = 0; i < population->events.count; i++) {
        const Event *event = population->events.items[i];
        save(&lister, SNN_SAVED_STEPS, "last", event->name, event->last);
        save(&lister, SNN_SAVED_STEPS, "previous", event->name, event->previous);
        save(&lister, SNN_SAVED_EVENTS, "events", event->name, port_of(lowering, event)->events);
    }
    for (size_t i = 0; i < neuron->histories.count; i++)
        save(&lister, SNN_SAVED_PAST, "past", neuron->histories.items[i]->name, neuron->histories.items[i]->ring);
    save(&lister, SNN_SAVED_COUNTDOWN, "held", NULL, neuron->step->countdown);
    save(&lister, SNN_SAVED_VALUES, "blocked", NULL, neuron->step->is_blocked);
    save(&lister, SNN_SAVED_STEPS, "reset", NULL, neuron->last_reset);
}

static void list_projection(Lowering *lowering, const Synapses *synapses) {
    const Projection *projection = synapses->projection;
    Lister lister = {lowering, projection_owner(projection), {.arena = lowering->builder->arena}};
    for (size_t i = 0; i < projection->members.count; i++) {
        const Member *member = projection->members.items[i];
        bool is_grid = !is_packed(synapses) && member->state->scope != SCOPE_GLOBAL;
        save_member(&lister, member, is_grid);
    }
    for (size_t i = 0; i < synapses->partial_sums.count; i++)
        save_input_buffer(&lister, synapses->partial_sums.items[i]);
    save(&lister, SNN_SAVED_STEPS, is_packed(synapses) ? "solved" : "solved-grid", NULL, synapses->step->updated);
    save(&lister, SNN_SAVED_CREATIONS, "born", NULL, synapses->created);
    save(&lister, SNN_SAVED_STEPS, "reset", NULL, synapses->last_reset);
}

static bool is_all_state_listed(const Lowering *lowering) {
    const Plan *plan = lowering->plan;
    bool *is_listed = ARENA_ARRAY(lowering->arena, bool, plan->arrays.count);
    for (size_t i = 0; i < plan->saved_arrays.count; i++)
        is_listed[plan->saved_arrays.items[i].array] = true;
    for (size_t id = 1; id < plan->arrays.count; id++)
        if (plan->arrays.items[id].state_name && !is_listed[id])
            return false;
    return true;
}

void list_saved_arrays(Lowering *lowering) {
    for (size_t i = 0; i < lowering->model->populations.count; i++)
        list_population(lowering, &lowering->neurons[i]);
    for (size_t i = 0; i < lowering->model->projections.count; i++)
        list_projection(lowering, &lowering->synapses[i]);
    assert(is_all_state_listed(lowering));
}
