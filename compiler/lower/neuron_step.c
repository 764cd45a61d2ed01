/* Writes one step of a neuron, stage by stage as the language defines it. */
#include "compiler/integrate/compensate.h"
#include "compiler/lower/neuron/neuron.h"

Expression *steps_since_reset(const Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    Expression *step = read_builtin(neuron->lowering, neuron->lowering->model->builtins.step);
    return neuron->origin ? build_subtract(builder, step, build_own(builder, neuron->origin)) : step;
}

static Expression *has_steps_to_hold(const Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    return build_less(builder, build_whole(builder, TYPE_INT32, 0), build_own(builder, neuron->countdown));
}

/* Between two steps. */
static Expression *is_refractory(const Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    Expression *is_held = neuron->countdown ? has_steps_to_hold(neuron) : build_bool(builder, false);
    return neuron->is_blocked ? build_or(builder, is_held, build_own(builder, neuron->is_blocked)) : is_held;
}

void open_step(const Neuron *neuron, Block *block, Expression *step) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    const Builtins *builtins = &lowering->model->builtins;
    open_neuron(neuron, block);
    append_declare(builder, block, builtins->step, step);
    append_declare(builder, block, builtins->time, time_of(lowering, read_builtin(lowering, builtins->step)));
    if (neuron->countdown)
        append_declare(builder, block, neuron->is_held->variable, has_steps_to_hold(neuron));
    append_declare(builder, block, builtins->is_refractory, is_refractory(neuron));
}

void open_beginning(const Neuron *neuron, Block *block) {
    Builder *builder = neuron->lowering->builder;
    open_step(neuron, block, end_stamp(neuron->lowering));
    for (size_t i = 0; i < neuron->population->members.count; i++)
        if (neuron->population->members.items[i]->arrived)
            append_declare(builder, block, neuron->population->members.items[i]->arrived, build_real(builder, 0));
}

/* ---- Stage 1: what is due arrives ---- */

static Expression *read_exact_sum(const Neuron *neuron, const Input *input, Block *block, bool is_taken) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    Expression *number = sum_number(neuron, input, read_builtin(lowering, lowering->model->builtins.running_step),
                                    element_number(lowering));
    Expression *first =
        append_temporary(builder, block, "sum_cell", build_multiply(builder, number, build_int(builder, 2)));
    Expression *words[] = {build_load(builder, input->sums, first),
                           build_load(builder, input->sums, build_add(builder, first, build_int(builder, 1)))};
    Expression *sum = append_temporary(builder, block, "exact_sum", build_real(builder, 0));
    append_assign(builder, block, sum, build_call(builder, TYPE_DOUBLE, "snn_exact_sum", 2, words));
    for (int word = 0; is_taken && word < 2; word++)
        append_assign(
            builder,
            append_if(builder, block, build_call(builder, TYPE_BOOL, "snn_needs_clearing", OPERANDS(words[word]))),
            words[word], build_int(builder, 0));
    return sum;
}

static Expression *read_gathered(const Neuron *neuron, const Gathered *gathered) {
    Builder *builder = neuron->lowering->builder;
    Expression *element = element_number(neuron->lowering), *sum = NULL;
    for (int64_t part = 0; part < gathered->parts; part++) {
        Expression *cell = gathered_cell(builder, gathered, element, build_int(builder, part));
        sum = sum ? build_add(builder, sum, cell) : cell;
    }
    return sum;
}

/* A held var still takes its sum, and drops it. */
Expression *arriving_amount(const Neuron *neuron, const Member *member, Block *block, bool is_taken) {
    Builder *builder = neuron->lowering->builder;
    const Input *input = input_of(neuron->lowering, member);
    Expression *amount = input->pending ? build_own(builder, input->pending) : NULL;
    if (input->has_channel) {
        Expression shape = {.kind = EXPRESSION_ARRIVAL,
                            .type = TYPE_DOUBLE,
                            .binding = BINDING_STEP,
                            .arrival = {input->channel, is_taken}};
        Expression *sum =
            append_temporary(builder, block, arena_format(builder->arena, "sum_%s", member->name),
                             build_expression(builder, shape, OPERANDS(build_scalar(builder, input->unit))));
        amount = amount ? build_add(builder, sum, amount) : sum;
    }
    if (input->sums) {
        Expression *sum = read_exact_sum(neuron, input, block, is_taken);
        amount = amount ? build_add(builder, sum, amount) : sum;
    }
    for (size_t i = 0; i < input->gathered.count; i++) {
        Expression *sum = read_gathered(neuron, input->gathered.items[i]);
        amount = append_temporary(builder, block, "gathered", amount ? build_add(builder, sum, amount) : sum);
    }
    if (amount && member->is_held && neuron->is_held)
        return build_select(builder, neuron->is_held, build_real(builder, 0), amount);
    return amount;
}

Expression *after_arrival(Builder *builder, Block *block, Block *stores, const Member *member, Expression *amount) {
    Expression *sum = build_add(builder, build_own(builder, member->state), amount);
    return member->residual ? add_with_residual(builder, block, stores, member, amount, sum) : sum;
}

static void receive(const Neuron *neuron, const Member *member, Block *block) {
    Builder *builder = neuron->lowering->builder;
    const Input *input = input_of(neuron->lowering, member);
    Expression *amount = arriving_amount(neuron, member, block, true);
    if (member->arrived)
        append_declare(builder, block, member->arrived, amount ? amount : build_real(builder, 0));
    else if (amount)
        append_assign(builder, block, build_own(builder, member->state),
                      after_arrival(builder, block, block, member, amount));
    if (input->kept)
        append_assign(builder, block, build_own(builder, input->kept), build_variable(builder, member->arrived));
    if (input->pending)
        append_assign(builder, block, build_own(builder, input->pending), build_real(builder, 0));
}

/* ---- Stage 3: equations and `on step` ---- */

/* An input that nothing delivers to is just its outputs, which leaves more of an equation made of params. */
static void drop_idle_inputs(const Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    const Population *population = neuron->population;
    Replacer replacer = new_replacer(builder);
    Rewriter *sharer = new_sharing_rewriter(neuron);
    for (size_t i = 0; i < population->members.count; i++) {
        const Member *member = population->members.items[i];
        const Input *input = input_of(neuron->lowering, member);
        if (member->arrived && !input->has_channel && !input->sums && !input->pending && input->gathered.count == 0)
            map_put_pointer(&replacer.values, member->arrived, build_real(builder, 0));
    }
    for (size_t i = 0; i < population->members.count; i++) {
        Member *member = population->members.items[i];
        if (member->derivative)
            member->derivative = rewrite(sharer, rewrite(&replacer.rewriter, member->derivative));
    }
}

/* Spike schedules are looked up after the equations. */
static bool reads_spike_schedule(const Population *population, const Uses *condition) {
    for (size_t i = 0; i < population->spike_schedules.count; i++)
        if (is_used(condition, population->spike_schedules.items[i]->is_due))
            return true;
    return false;
}

/* Whether the first new value of the var is made without its old one, directly or through locals. */
static bool overwrites(Arena *arena, Block body, const Array *state) {
    Uses sources = new_uses(arena);
    for (size_t i = body.count; i-- > 0;) {
        const Statement *statement = body.items[i];
        Expression *const *operands = statement->operands;
        if (statement->kind == STATEMENT_ASSIGN && operands[0]->kind == EXPRESSION_OWN && operands[0]->array == state)
            sources = uses_of_expression(arena, operands[1]);
        else if (statement->kind == STATEMENT_DECLARE && is_used(&sources, statement->variable))
            add_expression_uses(&sources, operands[0]);
    }
    return !is_used(&sources, state);
}

static void add_thresholds(const Neuron *neuron, ThresholdList *thresholds, Expression *condition, Block body,
                           bool is_spike) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    Uses reads = uses_of_expression(builder->arena, condition), writes = uses_of_block(builder->arena, body);
    bool is_testable =
        !condition->may_fail && !condition->oldest_local && !reads_spike_schedule(neuron->population, &reads);
    if (is_spike)
        condition = build_and(
            builder, build_not(builder, read_builtin(lowering, lowering->model->builtins.is_refractory)), condition);
    for (size_t k = 0; k < reads.cells.count; k++) {
        const Array *state = reads.cells.items[k];
        bool resets = is_testable && is_assigned(&writes, state);
        LIST_PUSH(builder->arena, thresholds,
                  (Threshold){state, resets ? condition : NULL, is_spike,
                              resets && is_spike && overwrites(builder->arena, body, state)});
    }
}

static ThresholdList list_thresholds(const Neuron *neuron) {
    const Population *population = neuron->population;
    ThresholdList thresholds = {0};
    for (size_t i = 0; i < population->events.count; i++) {
        const Event *event = population->events.items[i];
        add_thresholds(neuron, &thresholds, event->condition, event->body, event->is_spike);
    }
    for (size_t i = 0; i < population->on_step.count; i++) {
        const Statement *statement = population->on_step.items[i];
        if (statement->kind == STATEMENT_IF)
            add_thresholds(neuron, &thresholds, statement->operands[0], statement->body, false);
    }
    return thresholds;
}

/* Guests go first, as they may read the neuron's vars, and it never reads theirs. */
static void advance_equations(const Neuron *neuron, Block *block) {
    Lowering *lowering = neuron->lowering;
    const Population *population = neuron->population;
    Dynamics own = {.noun = "population",
                    .name = population->name,
                    .span = population->span,
                    .members = population->members,
                    .method = population->method,
                    .method_span = population->method_span,
                    .is_held = neuron->is_held,
                    .thresholds = list_thresholds(neuron)};
    drop_idle_inputs(neuron);
    for (size_t i = 0; i < population->members.count; i++) {
        const TraceBlock *trace_block = population->members.items[i]->trace_block;
        if (!trace_block || trace_block->members.items[0] != population->members.items[i])
            continue;
        Dynamics dynamics = {.noun = "projection",
                             .name = trace_block->projection->name,
                             .span = trace_block->projection->span,
                             .members = trace_block->members,
                             .trace_block = trace_block,
                             .method = trace_block->method,
                             .method_span = trace_block->method_span,
                             .is_held = neuron->is_held};
        integrate(lowering->builder, lowering->model, &dynamics, block, lowering->diagnostics);
    }
    lowering->plan->integrators[population->index] =
        integrate(lowering->builder, lowering->model, &own, block, lowering->diagnostics);
}

static void add_to_pending(void *state, Block *block, const Statement *delivery) {
    Lowering *lowering = state;
    Builder *builder = lowering->builder;
    Expression *pending = build_own(builder, input_of(lowering, delivery->destination->member)->pending);
    append_assign(builder, block, pending, build_add(builder, pending, delivery->operands[0]));
}

static void append_model_code(const Neuron *neuron, Block *block, Block code) {
    Builder *builder = neuron->lowering->builder;
    append_block(builder, block,
                 replace_statements(builder, code, STATEMENT_DELIVER, add_to_pending, neuron->lowering));
}

/* ---- Stage 4: events ---- */

static void update_block(const Neuron *neuron, Block *block, Expression *was_blocked) {
    Builder *builder = neuron->lowering->builder;
    append_assign(builder, block, build_own(builder, neuron->is_blocked),
                  build_and(builder, was_blocked, neuron->population->refractory_while));
}

static Expression *is_at_reset(const Neuron *neuron) {
    return build_equal(neuron->lowering->builder, steps_since_reset(neuron), build_int(neuron->lowering->builder, 0));
}

static Expression *test_event(const Neuron *neuron, const Event *event, Block *block, bool is_at_start) {
    Builder *builder = neuron->lowering->builder;
    Expression *condition = is_at_start ? build_and(builder, is_at_reset(neuron), event->condition) : event->condition;
    if (event->is_spike && neuron->is_blocked)
        condition = build_and(builder, build_not(builder, build_own(builder, neuron->is_blocked)), condition);
    if (event->is_spike && neuron->countdown)
        condition = build_and(builder, build_not(builder, neuron->is_held), condition);
    Expression *has_happened =
        append_temporary(builder, block, arena_format(builder->arena, "has_%s", event->name), condition);
    if (event->is_spike && !is_at_start) {
        Expression *step = read_builtin(neuron->lowering, neuron->lowering->model->builtins.running_step);
        Expression *is_injected = build_call_of_kind(builder, CALL_LIBRARY_ONLY, TYPE_BOOL, "snn_is_injected",
                                                     OPERANDS(build_own(builder, neuron->injections), step));
        append_assign(builder, block, has_happened, build_or(builder, is_injected, has_happened));
    }
    return has_happened;
}

static void stamp_event(const Neuron *neuron, const Event *event, Expression *has_happened, Block *block) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    if (!event->last)
        return;
    Block *body = append_if(builder, block, has_happened);
    if (event->previous)
        append_assign(builder, body, build_own(builder, event->previous), build_own(builder, event->last));
    append_assign(builder, body, build_own(builder, event->last),
                  read_builtin(lowering, lowering->model->builtins.step));
}

static void handle_event(const Neuron *neuron, const Event *event, Expression *has_happened, Block *block) {
    Builder *builder = neuron->lowering->builder;
    Block body = {0};
    append_model_code(neuron, &body, event->body);
    if (event->is_spike && neuron->countdown)
        append_assign(builder, &body, build_own(builder, neuron->countdown),
                      build_convert(builder, TYPE_INT32, neuron->population->refractory_steps));
    if (event->is_spike && neuron->is_blocked)
        update_block(neuron, &body, build_bool(builder, true));
    if (body.count > 0)
        *append_if(builder, block, has_happened) = body;
}

static void emit_event(const Neuron *neuron, const Event *event, Expression *has_happened, Block *block) {
    Builder *builder = neuron->lowering->builder;
    const EventPort *port = port_of(neuron->lowering, event);
    Expression *operands[] = {
        has_happened, build_whole(builder, TYPE_WORD, port->first_source), build_whole(builder, TYPE_WORD, port->uses),
        build_whole(builder, TYPE_WORD, port->counter), port->events ? build_address(builder, port->events) : NULL};
    if (event->is_spike || port->uses || port->events)
        append_statement(builder, block, STATEMENT_EMIT, port->events ? EMIT_LISTS + 1 : EMIT_LISTS, operands);
}

bool is_timetabled(const Population *population, const Event *event) {
    for (size_t i = 0; event->condition->kind == EXPRESSION_VARIABLE && i < population->spike_schedules.count; i++)
        if (event->condition->variable == population->spike_schedules.items[i]->is_due)
            return true;
    return false;
}

/* Each of these is done for all events before the next is for any. */
static void lower_events(const Neuron *neuron, Block *block, bool is_at_start) {
    void (*const parts[])(const Neuron *, const Event *, Expression *, Block *) = {stamp_event, handle_event,
                                                                                   emit_event};
    const Population *population = neuron->population;
    append_block(neuron->lowering->builder, block, neuron->lookups);
    Expression **tests = ARENA_ARRAY(neuron->lowering->builder->arena, Expression *, population->events.count);
    for (size_t i = 0; i < population->events.count; i++)
        if (!is_at_start || is_timetabled(population, population->events.items[i]))
            tests[i] = test_event(neuron, population->events.items[i], block, is_at_start);
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; i < population->events.count; i++)
            if (tests[i])
                parts[part](neuron, population->events.items[i], tests[i], block);
}

static void move_time_on(const Neuron *neuron, Block *block) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    const Builtins *builtins = &lowering->model->builtins;
    Expression *step = read_builtin(lowering, builtins->step);
    append_assign(builder, block, step, build_add(builder, step, build_int(builder, 1)));
    append_assign(builder, block, read_builtin(lowering, builtins->time), time_of(lowering, step));
    if (neuron->countdown) {
        Expression *countdown = build_own(builder, neuron->countdown);
        append_assign(builder, block, countdown,
                      build_subtract(builder, countdown, build_convert(builder, TYPE_INT32, neuron->is_held)));
    }
    if (neuron->is_blocked)
        update_block(neuron, block, build_own(builder, neuron->is_blocked));
}

/* ---- After the step ---- */

/* Tiny values become zero, so that no backend crawls through subnormals. */
static void close_step(const Neuron *neuron, Block *block) {
    Lowering *lowering = neuron->lowering;
    Builder *builder = lowering->builder;
    Block step = *block;
    Uses uses = uses_of_block(builder->arena, step);
    for (size_t i = 0; i < neuron->population->members.count; i++) {
        const Member *member = neuron->population->members.items[i];
        Array *pending = input_of(lowering, member)->pending;
        if (pending) {
            Expression *size = build_unary(builder, OPERATION_ABS, build_own(builder, pending));
            append_requirement(lowering, block, build_less(builder, size, build_real(builder, INFINITY)),
                               new_site(lowering, member->span,
                                        "the sum of what is delivered to '%s' is NaN or out of range", member->name),
                               NULL);
        }
        if (member->state && is_real(member->state->type) && is_assigned(&uses, member->state)) {
            Expression *cell = build_own(builder, member->state);
            append_nan_check(lowering, block, member, cell);
            append_assign(builder, block, cell, build_unary(builder, OPERATION_FLUSH, cell));
        }
    }
    comment_from(block, step.count, "Flush tiny values, and look for NaN.");
}

/* Synapses see a spike's refractoriness at once, as recordings and updates do. */
static void write_histories(const Neuron *neuron, Block *block) {
    Lowering *lowering = neuron->lowering;
    append_assign(lowering->builder, block, read_builtin(lowering, lowering->model->builtins.is_refractory),
                  is_refractory(neuron));
    append_history_writes(neuron, block, end_stamp(lowering));
}

Block lower_step(Neuron *neuron) {
    Lowering *lowering = neuron->lowering;
    const Population *population = neuron->population;
    Block block = {0};
    open_step(neuron, &block, read_builtin(lowering, lowering->model->builtins.running_step));

    size_t start = block.count;
    for (size_t i = 0; i < population->members.count; i++)
        receive(neuron, population->members.items[i], &block);
    comment_from(&block, start, "What is due arrives.");

    start = block.count;
    advance_equations(neuron, &block);
    comment_from(&block, start, "Equations.");

    start = block.count;
    append_model_code(neuron, &block, population->on_step);
    comment_from(&block, start, "On step.");

    start = block.count;
    move_time_on(neuron, &block);
    lower_events(neuron, &block, false);
    comment_from(&block, start, "Events, at the end of the step.");
    close_step(neuron, &block);
    if (neuron->histories.count > 0)
        write_histories(neuron, &block);
    return block;
}

Block lower_start(Neuron *neuron) {
    Builder *builder = neuron->lowering->builder;
    Block block = {0};
    open_beginning(neuron, &block);
    lower_events(neuron, &block, true);
    close_step(neuron, &block);
    if (neuron->histories.count > 0)
        write_histories(neuron, append_if(builder, &block, is_at_reset(neuron)));
    return block;
}
