/* Lowers a population: its arrays, their first values, its timetables, and the tasks that step it. */
#include "compiler/lower/lowering.h"

static Array *new_state(Neuron *neuron, const char *name, Type type) {
    Array *array = new_array(neuron->lowering->builder, ARRAY_OWNED, name, type, neuron->population->size);
    declare_state(neuron->lowering, array, neuron->population->name, name);
    return array;
}

static void ask_for_pending(void *state, Block *block, const Statement *delivery) {
    (void)block;
    Neuron *neuron = state;
    Lowering *lowering = neuron->lowering;
    const Member *member = delivery->destination->member;
    Inlet *inlet = inlet_of(lowering, member);
    if (!inlet->pending)
        inlet->pending =
            new_state(neuron, arena_format(lowering->builder->arena, "%s pending", member->name), TYPE_DOUBLE);
}

static void add_hidden_state(Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    const Population *population = neuron->population;
    replace_deliveries(builder, population->on_step, ask_for_pending, neuron);
    for (size_t i = 0; i < population->events.count; i++)
        replace_deliveries(builder, population->events.items[i]->body, ask_for_pending, neuron);
    if (population->refractory_steps) {
        neuron->countdown = new_state(neuron, "held steps", TYPE_INT32);
        neuron->is_held = build_variable(builder, new_placeholder(builder, "is_held", TYPE_BOOL, LEVEL_STEP));
    }
    if (population->refractory_while)
        neuron->is_blocked = new_state(neuron, "is blocked", TYPE_BOOL);
}

/* Code is built with reals as doubles, and hoisting then reads the arrays' final types. */
static void narrow_arrays(Neuron *neuron) {
    Lowering *lowering = neuron->lowering;
    for (size_t i = 0; i < neuron->population->members.count; i++) {
        const Member *member = neuron->population->members.items[i];
        const Inlet *inlet = inlet_of(lowering, member);
        Array *arrays[] = {member->state, inlet->pending, inlet->kept};
        for (size_t k = 0; k < COUNT_OF(arrays); k++)
            if (arrays[k] && is_real(arrays[k]->type))
                arrays[k]->type = lowering->model->real;
    }
}

static void keep_inputs_for_the_end(Neuron *neuron) {
    Lowering *lowering = neuron->lowering;
    const RecordingList *recordings = recordings_of(lowering, neuron->population);
    for (size_t i = 0; i < neuron->population->members.count; i++) {
        const Member *member = neuron->population->members.items[i];
        Inlet *inlet = inlet_of(lowering, member);
        for (size_t k = 0; member->arrived && !inlet->kept && k < recordings->count; k++) {
            const Recording *recording = recordings->items[k];
            if (recording->is_at_end && reads_variable(lowering->builder, recording->value, member->arrived))
                inlet->kept =
                    new_array(lowering->builder, ARRAY_OWNED, member->name, TYPE_DOUBLE, neuron->population->size);
        }
    }
}

static void initialise_var(Neuron *neuron, const Member *member, Block *block) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    Expression *cell = build_own(builder, member->state);
    append_assign(builder, block, cell,
                  substitute(builder, member->initial, lowering->model->builtins.setting_step, build_int(builder, 0)));
    append_nan_check(lowering, block, member, cell);
}

static void describe_var(Neuron *neuron, const Member *member) {
    Lowering *lowering = neuron->lowering;
    declare_state(lowering, member->state, neuron->population->name, member->name);
    SnnVarDescription var = {lowering->plan->arrays.items[member->state->id].state_name, member->unit,
                             public_type(member->state->type), member->state->id};
    LIST_PUSH(lowering->builder->arena, &lowering->plan->vars, var);
}

static void initialise_stamp(Neuron *neuron, const Event *event, Array *stamp, const char *which, Block *block) {
    Builder *builder = neuron->lowering->builder;
    if (!stamp)
        return;
    declare_state(neuron->lowering, stamp, neuron->population->name,
                  arena_format(builder->arena, "%s %s", event->name, which));
    append_assign(builder, block, build_own(builder, stamp), build_int(builder, -1));
}

static Block initialise(Neuron *neuron) {
    const Population *population = neuron->population;
    Block block = {0};
    for (size_t i = 0; i < population->members.count; i++)
        if (population->members.items[i]->state)
            initialise_var(neuron, population->members.items[i], &block);
    for (size_t i = 0; i < population->events.count; i++) {
        const Event *event = population->events.items[i];
        initialise_stamp(neuron, event, event->last, "last", &block);
        initialise_stamp(neuron, event, event->previous, "previous", &block);
    }
    return block;
}

/* Has the host sort the timetable, and appends the code that looks a step up in it. */
static void lower_timetable(Neuron *neuron, const Timetable *timetable, Block *lookups) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    const Builtins *builtins = &lowering->model->builtins;
    SortedList list = new_sorted_list(lowering, neuron->hoister.group, timetable->span, true);
    Block body = {0};
    append_pair(builder, &body, &list, timetable->id,
                build_call(builder, TYPE_INT, "snn_timetable_key", OPERANDS(timetable->example, timetable->step)));
    add_generator(&neuron->hoister, SNN_KERNEL_LIST,
                  generate_in_runs(lowering, timetable->count, timetable->index, body));
    Expression *key = build_call(builder, TYPE_INT, "snn_timetable_key",
                                 OPERANDS(timetable->playing, read_builtin(lowering, builtins->step)));
    append_declare(builder, lookups, timetable->is_due,
                   build_call(builder, TYPE_BOOL, "snn_is_listed",
                              OPERANDS(build_address(builder, list.starts), build_address(builder, list.sorted),
                                       read_builtin(lowering, builtins->id), key)));
}

static void add_stepping_task(Neuron *neuron, SnnKernel kernel, Task task) {
    Lowering *lowering = neuron->lowering;
    task.count = build_int(lowering->builder, neuron->population->size);
    task.first_run = build_scalar(lowering->builder, lowering->first_runs[neuron->population->index]);
    task.body = hoist_block(&neuron->hoister, CODE_STEP, task.body);
    for (size_t i = 0; i < task.sections.count; i++)
        task.sections.items[i].body = hoist_block(&neuron->hoister, CODE_STEP, task.sections.items[i].body);
    add_task(&neuron->hoister, kernel, task);
}

void lower_population(Lowering *lowering, const Population *population) {
    Builder *builder = lowering->builder;
    Neuron neuron = {.lowering = lowering,
                     .population = population,
                     .hoister = new_hoister(lowering, (uint32_t)population->index, population->size)};
    Hoister *hoister = &neuron.hoister;
    for (size_t i = 0; i < population->checks.count; i++)
        check_at_start(hoister, population->checks.items[i]);
    add_hidden_state(&neuron);
    keep_inputs_for_the_end(&neuron);
    for (size_t i = 0; i < population->timetables.count; i++)
        lower_timetable(&neuron, population->timetables.items[i], &neuron.lookups);

    Block first_values = initialise(&neuron);
    Task start = {.body = lower_start(&neuron)}, advance = {.body = lower_step(&neuron)};
    Block last_samples = lower_neuron_recordings(&neuron, &advance);

    narrow_arrays(&neuron);
    for (size_t i = 0; i < population->members.count; i++)
        if (population->members.items[i]->state)
            describe_var(&neuron, population->members.items[i]);
    append_block(builder, &hoister->initialise, hoist_block(hoister, CODE_SETUP, first_values));
    add_stepping_task(&neuron, SNN_KERNEL_START, start);
    add_stepping_task(&neuron, SNN_KERNEL_ADVANCE, advance);
    add_task(
        hoister, SNN_KERNEL_SAMPLE,
        (Task){.count = build_int(builder, population->size), .body = hoist_block(hoister, CODE_STEP, last_samples)});
    finish_hoisting(hoister);
}
