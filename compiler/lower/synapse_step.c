/* The stages of synapses that are not in the wiring: their equations and `on step`, then each handler.
 *
 * A handler's threads form teams. A team takes an event from a list, and its lanes share that neuron's synapses. No
 * synapse is reached twice in one stage, and all that they send is added exactly, so the sharing affects no bit. */
#include "compiler/lower/cells.h"

#include "runtime/portable/stages.h"

enum { NEURONS_FOR_A_TEAM = 16 }; /* few neurons have an event in any one step */

/* The code of one stage of one projection. */
typedef struct {
    Synapses *synapses;
    int64_t phase;
    bool is_early, is_opening;
    bool gathers;        /* a thread has all synapses of one target, and adds up what they send it */
    Block before, after; /* for each thread */
} Sending;

/* ---- Equations ---- */

/* To the integrator, a param that an update writes is as fixed as any other. `cells` turns it back into its cell. */
static Dynamics dynamics_of(const Synapses *synapses, Replacer *cells) {
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    Dynamics dynamics = {.noun = "projection",
                         .name = projection->name,
                         .span = projection->span,
                         .method = projection->method,
                         .method_span = projection->method_span};
    Replacer params = new_replacer(builder);
    *cells = new_replacer(builder);
    for (size_t i = 0; i < projection->members.count; i++) {
        const Member *member = projection->members.items[i];
        if (member->kind != MEMBER_PARAM)
            continue;
        Expression *cell = build_own(builder, member->state);
        Variable *param = new_placeholder(builder, member->name, cell->type, LEVEL_ELEMENT);
        map_put_pointer(&params.values, member->state, build_variable(builder, param));
        map_put_pointer(&cells->values, param, cell);
    }
    for (size_t i = 0; i < projection->members.count; i++) {
        Member *member = arena_copy(builder->arena, projection->members.items[i], sizeof *member);
        member->derivative = member->derivative ? rewrite(&params.rewriter, member->derivative) : NULL;
        LIST_PUSH(builder->arena, &dynamics.members, member);
    }
    return dynamics;
}

static Block solve_equations(const Synapses *synapses, const Dynamics *dynamics, Replacer *cells) {
    Lowering *lowering = synapses->lowering;
    Block code = {0};
    lowering->plan->integrators[group_number(lowering, synapses->hoister.owner)] =
        integrate(synapses->builder, lowering->model, dynamics, &code, lowering->diagnostics);
    return rewrite_block(&cells->rewriter, code);
}

static bool has_equations(const Projection *projection) {
    for (size_t i = 0; i < projection->members.count; i++)
        if (projection->members.items[i]->derivative)
            return true;
    return false;
}

/* Whether nothing but the synapse's own handlers and updates can change its equations. */
static bool is_undisturbed(const Synapses *synapses) {
    const Projection *projection = synapses->projection;
    Mentions mentions = new_mentions(synapses->builder->arena);
    for (size_t i = 0; i < projection->members.count; i++)
        note_expression(&mentions, projection->members.items[i]->derivative);
    for (size_t i = 0; i < mentions.cells.count; i++)
        if (mentions.cells.items[i]->grain == GRAIN_GLOBAL)
            return false;
    return projection->on_step.count == 0 && mentions.foreigns.count == 0 && !mentions.draws_in_steps &&
           !is_mentioned(&mentions, synapses->builtins->time) && !is_mentioned(&mentions, synapses->builtins->step);
}

void plan_equations(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Replacer cells;
    Dynamics dynamics = dynamics_of(synapses, &cells);
    if (!has_equations(synapses->projection) || !is_undisturbed(synapses) ||
        !is_wholly_exact(builder, lowering->model, &dynamics))
        return;
    synapses->updated = new_cells(lowering, synapses->hoister.owner, "updated", TYPE_INT, GRAIN_EACH);
    Expression *step = build_variable(builder, synapses->builtins->step),
               *updated = build_own(builder, synapses->updated);
    Expression *elapsed =
        build_binary(builder, OPERATION_MIN, build_subtract(builder, step, updated), build_int(builder, INT32_MAX));
    dynamics.interval =
        build_multiply(builder, build_convert(builder, TYPE_DOUBLE, build_convert(builder, TYPE_INT32, elapsed)),
                       build_real(builder, lowering->model->dt));
    synapses->catch_up = solve_equations(synapses, &dynamics, &cells);
    append_assign(builder, &synapses->catch_up, updated, step);
}

/* ---- Deliveries ---- */

static Neuron *receiver_of(const Sending *sending, const Statement *delivery) {
    return neuron_of(sending->synapses->lowering,
                     slice_at(sending->synapses->projection, delivery->destination->side)->population);
}

static bool reaches_later_phase(const Sending *sending, const Statement *delivery) {
    return receiver_of(sending, delivery)->population->phase > sending->phase;
}

/* A later phase has yet to take this step. At an opening no step is under way, so one step of the delay makes up for
 * it. */
static Expression *lead_of(const Sending *sending, const Statement *delivery, Expression **delay) {
    Builder *builder = sending->synapses->builder;
    bool is_later = reaches_later_phase(sending, delivery);
    if (is_later && sending->is_opening)
        *delay = build_binary(builder, OPERATION_MAX, build_subtract(builder, *delay, build_int(builder, 1)),
                              build_int(builder, 0));
    return build_int(builder, !is_later || sending->is_opening);
}

static void deliver_early(Sending *sending, Block *block, const Statement *delivery) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    const Inlet *inlet = inlet_of(synapses->lowering, delivery->destination->member);
    Expression *delay = total_delay(synapses, delivery), *lead = lead_of(sending, delivery, &delay);
    Expression *base = append_temporary(builder, &sending->before, "base",
                                        build_effect(builder, TYPE_WORD, "snn_slot_after", true, OPERANDS(lead)));
    Expression *unit = build_scalar(builder, inlet->unit);
    Expression *scale = append_temporary(builder, &sending->before, "scale",
                                         build_effect(builder, TYPE_DOUBLE, "snn_scale_of", false, OPERANDS(unit)));
    Expression *term = append_temporary(builder, block, "term", delivery->operands[0]);
    append_evaluate(
        builder, block,
        build_effect(builder, TYPE_BOOL, "snn_deliver_term", true,
                     OPERANDS(base, build_scalar(builder, receiver_of(sending, delivery)->first_run),
                              destination_element(synapses, delivery), build_whole(builder, TYPE_WORD, inlet->channel),
                              build_convert(builder, TYPE_WORD, delay), term, scale)));
}

static void deliver_exactly(const Sending *sending, Block *block, const Statement *delivery, Expression *term,
                            Expression *element) {
    Lowering *lowering = sending->synapses->lowering;
    Builder *builder = lowering->builder;
    const Destination *destination = delivery->destination;
    const Inlet *inlet = inlet_of(lowering, destination->member);
    Expression *after = has_after(delivery) ? delivery->operands[1] : build_int(builder, 0),
               *lead = lead_of(sending, delivery, &after);
    Expression *due = build_add(
        builder, build_add(builder, read_builtin(lowering, lowering->model->builtins.running_step), lead), after);
    term = append_temporary(builder, block, "term", term);
    const Site *site = new_site(lowering, destination->span, "a synapse delivers {} to '%s', which is out of range",
                                destination->member->name);
    term = build_check(builder, site,
                       build_less(builder, build_unary(builder, OPERATION_ABS, term), build_real(builder, 0x1p39)),
                       term, term);
    append_evaluate(builder, block,
                    build_effect(builder, TYPE_BOOL, "snn_deliver_exactly", true,
                                 OPERANDS(build_address(builder, inlet->sums),
                                          sum_number(receiver_of(sending, delivery), inlet, due, element), term)));
}

static void lower_delivery(void *state, Block *block, const Statement *delivery) {
    Sending *sending = state;
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    if (sending->is_early) {
        deliver_early(sending, block, delivery);
    } else if (sending->gathers && delivery->destination->side == SIDE_POST && !has_after(delivery)) {
        Expression *sum = append_temporary(builder, &sending->before, "sum", build_real(builder, 0));
        append_assign(builder, block, sum, build_add(builder, sum, delivery->operands[0]));
        deliver_exactly(sending, &sending->after, delivery, sum, destination_element(synapses, delivery));
    } else {
        deliver_exactly(sending, block, delivery, delivery->operands[0], destination_element(synapses, delivery));
    }
}

typedef struct {
    Rewriter rewriter;
    Expression *pair;
} Redrawer;

static Expression *draw_for_pair(Rewriter *rewriter, Expression *expression) {
    if (expression->level < LEVEL_STEP)
        return expression;
    expression = rewrite_operands(rewriter, expression);
    if (expression->kind != EXPRESSION_DRAW || expression->operands[DRAW_STEP]->level < LEVEL_STEP)
        return expression;
    Expression *copy =
        build_expression(rewriter->builder, *expression, expression->operand_count, expression->operands);
    copy->operands[DRAW_ELEMENT] = ((Redrawer *)rewriter)->pair;
    return copy;
}

/* The synapses of a convolution share their identity, but not what they draw as they go. */
static Block draw_for_pairs(const Lowering *lowering, Block code) {
    Expression *pair = join_halves(lowering->builder, read_builtin(lowering, lowering->cursor.pre),
                                   read_builtin(lowering, lowering->cursor.post));
    Redrawer redrawer = {new_rewriter(lowering->builder, draw_for_pair), pair};
    return rewrite_block(&redrawer.rewriter, code);
}

/* The code of one synapse, hoisted. An early handler with locals computes in double, as it would for the wiring. */
static Block lower_code(Sending *sending, Block *prologue, Block code) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    CodeKind kind =
        sending->is_early && mentions_of_block(builder->arena, code).locals.count > 0 ? CODE_SETUP : CODE_STEP;
    if (synapses->layout == LAYOUT_KERNEL)
        code = draw_for_pairs(lowering, code);
    code = replace_statements(builder, code, STATEMENT_DELIVER, lower_delivery, sending);
    View view = {synapses->hoister.owner, STORES_ALL, true, end_stamp(lowering),
                 sending->is_opening ? INT64_MAX : sending->phase};
    Block body = {0};
    append_hoisted(&synapses->hoister, CODE_STEP, prologue, sending->before);
    append_hoisted(&synapses->hoister, kind, &body, with_cells(lowering, view, code));
    return body;
}

/* ---- Teams ---- */

typedef struct {
    Expression *thread_count, *team_count; /* scalars; the second is for one list */
    Expression *list, *team;
    Walk walk;
} Teams;

/* `lists`, `length` and `usual` may read what measuring leaves. */
static Teams form_teams(Synapses *synapses, Block *block, Side side, Expression *lists, Expression *length,
                        Expression *usual) {
    Builder *builder = synapses->builder;
    Expression *lanes = build_call(builder, TYPE_INT, "snn_choose_lanes", OPERANDS(length));
    Expression *teams = build_effect(builder, TYPE_INT, "snn_choose_teams", true, OPERANDS(lists, lanes, usual));
    Teams formed = {.thread_count = size_scalar(synapses, "threads",
                                                build_multiply(builder, build_multiply(builder, lists, teams), lanes)),
                    .team_count = size_scalar(synapses, "teams", teams),
                    .walk = {.side = side, .lanes = size_scalar(synapses, "lanes", lanes)}};
    Expression *thread = element_number(synapses->lowering);
    Expression *team = append_temporary(builder, block, "team", build_quotient(builder, thread, formed.walk.lanes));
    formed.walk.lane = append_temporary(builder, block, "lane", build_remainder(builder, thread, formed.walk.lanes));
    formed.list = append_temporary(builder, block, "list", build_quotient(builder, team, formed.team_count));
    formed.team = build_remainder(builder, team, formed.team_count);
    return formed;
}

static Block *for_team_share(Builder *builder, Block *block, const Teams *teams, Variable *counter, Expression *begin,
                             Expression *end) {
    return append_share(builder, block, counter, begin, end, (Walk){.lane = teams->team, .lanes = teams->team_count});
}

/* ---- Equations and `on step` ---- */

static void ask_whether_gathered(void *state, Block *block, const Statement *delivery) {
    (void)block;
    *(bool *)state |= delivery->destination->side == SIDE_POST && !has_after(delivery);
}

static Expression *step_by_target(Sending *sending, Block *block, Block code) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    int64_t targets = synapses->projection->post.size;
    Expression *target = append_temporary(
        builder, block, "target", split_element(lowering, block, build_int(builder, targets), lowering->model->batch));
    Block body = lower_code(sending, block, code);
    walk_synapses(synapses, block, (Walk){.side = SIDE_POST, .position = target}, body);
    append_declare(builder, block, lowering->cursor.post, target);
    append_hoisted(&synapses->hoister, CODE_STEP, block, sending->after);
    return build_int(builder, targets * lowering->model->batch);
}

static Expression *step_by_source(Sending *sending, Block *block, Block code) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    Expression *sources = build_int(builder, synapses->projection->pre.size);
    Teams teams = form_teams(synapses, block, SIDE_PRE, build_int(builder, synapses->lowering->model->batch),
                             lanes_of_walk(synapses, SIDE_PRE), sources);
    declare_instance(synapses->lowering, block, teams.list);
    Block body = lower_code(sending, block, code);
    Variable *source = new_counter(builder, "source");
    teams.walk.position = build_variable(builder, source);
    walk_synapses(synapses, for_team_share(builder, block, &teams, source, build_int(builder, 0), sources), teams.walk,
                  body);
    return teams.thread_count;
}

static bool lower_every_step(Synapses *synapses, int position) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    Block code = {0}, task = {0};
    Replacer cells;
    Dynamics dynamics = dynamics_of(synapses, &cells);
    if (!synapses->updated)
        code = solve_equations(synapses, &dynamics, &cells);
    append_block(builder, &code, projection->on_step);
    if (code.count == 0)
        return false;
    Sending sending = {.synapses = synapses, .phase = projection->pre.population->phase};
    if (projection->rule.kind == RULE_ALL || projection->rule.kind == RULE_CONVOLUTION)
        replace_statements(builder, projection->on_step, STATEMENT_DELIVER, ask_whether_gathered, &sending.gathers);
    Block *block = open_stage(lowering, &task);
    declare_time(lowering, block, false);
    Expression *threads =
        sending.gathers ? step_by_target(&sending, block, code) : step_by_source(&sending, block, code);
    add_setup_task(&synapses->hoister, step_stage(lowering, sending.phase, position), threads, task);
    return true;
}

/* ---- Handlers ---- */

static Expression *load_word(Builder *builder, Array *array, Expression *first, Expression *offset) {
    return build_convert(builder, TYPE_INT, build_load(builder, array, build_add(builder, first, offset)));
}

/* A reset drops the events that were on their way to it, but not those with which a timetable then starts again. */
static Expression *first_event(const Sending *sending, const Handler *handler, Array *events, Expression *list,
                               Expression *stamp) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *mark = load_word(builder, events, list, build_int(builder, SNN_LIST_MARK));
    Expression *first = sending->is_opening ? mark : build_int(builder, 0), *all = build_int(builder, UINT32_MAX);
    bool is_restarted = is_timetabled(slice_at(synapses->projection, handler->side)->population, handler->event);
    Array *origins[] = {synapses->origin, handler->side == SIDE_PRE
                                              ? neuron_of(lowering, synapses->projection->post.population)->origin
                                              : NULL};
    for (size_t i = 0; !sending->is_opening && !sending->is_early && i < COUNT_OF(origins); i++) {
        if (!origins[i])
            continue;
        Expression *origin = load_cell(lowering, synapses->hoister.owner, origins[i], NULL);
        Expression *dropped = build_select(builder, build_less(builder, stamp, origin), all, is_restarted ? mark : all);
        first =
            build_binary(builder, OPERATION_MAX, first,
                         build_select(builder, build_at_most(builder, stamp, origin), dropped, build_int(builder, 0)));
    }
    return first;
}

/* Opens the loop over the events of one list, and gives the walk its position. */
static Block *open_events(const Sending *sending, const Handler *handler, Block *block, Teams *teams,
                          Expression *delay) {
    Lowering *lowering = sending->synapses->lowering;
    Builder *builder = lowering->builder;
    const Slice *slice = slice_at(sending->synapses->projection, handler->side);
    Array *events = outlet_of(lowering, handler->event)->events;
    Expression *stamp = append_temporary(builder, block, "stamp", build_subtract(builder, end_stamp(lowering), delay));
    Expression *list =
        build_call(builder, TYPE_INT, "snn_find_list",
                   OPERANDS(build_address(builder, events), stamp, build_variable(builder, lowering->cursor.instance)));
    list = append_temporary(builder, block, "events", list);
    Variable *event = new_counter(builder, "event");
    block = for_team_share(builder, block, teams, event, first_event(sending, handler, events, list, stamp),
                           load_word(builder, events, list, build_int(builder, SNN_LIST_LENGTH)));
    Expression *neuron = append_temporary(
        builder, block, "neuron",
        load_word(builder, events, list,
                  build_add(builder, build_variable(builder, event), build_int(builder, SNN_LIST_NEURONS))));
    if (slice->size == slice->population->size) {
        teams->walk.position = neuron;
        return block;
    }
    teams->walk.position = append_temporary(builder, block, "position", slice_position(builder, slice, neuron));
    return append_if(builder, block, build_at_most(builder, build_int(builder, 0), teams->walk.position));
}

/* The team of another delay may be at the same synapse, so its cells are not even stored back. */
static Block if_delay_matches(Synapses *synapses, Expression *own_delay, Expression *delay, Block body) {
    Builder *builder = synapses->builder;
    Block test = {0}, block = {0};
    Expression *matches =
        append_temporary(builder, &test, "has_delay", build_binary(builder, OPERATION_EQUAL, own_delay, delay));
    append_hoisted(&synapses->hoister, CODE_STEP, &block, test);
    *append_if(builder, &block, matches) = body;
    return block;
}

/* Where delays differ, there is a list for each of them, and only the synapses with that delay take its events. */
static void lower_handler(Sending *sending, const Handler *handler, SnnKernel kernel) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *own_delay = sending->is_early ? build_int(builder, 0) : delay_at(synapses->projection, handler->side),
               *delay = own_delay;
    bool delays_differ = !is_fixed_at(own_delay, LEVEL_GROUP);
    Expression *delays = delays_differ ? count_delays(synapses, handler->side) : build_int(builder, 1),
               *length = lanes_of_walk(synapses, handler->side);
    if (synapses->layout == LAYOUT_SPARSE)
        length = build_binary(builder, OPERATION_FLOOR_DIVIDE, length, delays);
    Block task = {0}, code = {0}, *block = open_stage(lowering, &task);
    declare_time(lowering, block, true);
    Teams teams = form_teams(
        synapses, block, handler->side, build_multiply(builder, delays, build_int(builder, lowering->model->batch)),
        length,
        build_int(builder, slice_at(synapses->projection, handler->side)->population->size / NEURONS_FOR_A_TEAM + 1));
    delays = size_scalar(synapses, "delays", delays);
    declare_instance(lowering, block, build_quotient(builder, teams.list, delays));
    if (delays_differ) {
        Expression *shortest = size_scalar(synapses, "shortest_delay", shortest_delay(synapses, handler->side));
        delay = append_temporary(builder, block, "delay",
                                 build_add(builder, build_remainder(builder, teams.list, delays), shortest));
        if (synapses->layout == LAYOUT_SPARSE)
            teams.walk.delay = delay;
    }
    if (sending->is_opening)
        block = append_if(builder, block, build_binary(builder, OPERATION_EQUAL, delay, build_int(builder, 0)));
    if (!sending->is_early)
        append_block(builder, &code, synapses->catch_up);
    append_block(builder, &code, handler->body);
    Block body = lower_code(sending, block, code);
    if (delays_differ && !teams.walk.delay)
        body = if_delay_matches(synapses, own_delay, delay, body);
    block = open_events(sending, handler, block, &teams, delay);
    walk_synapses(synapses, block, teams.walk, body);
    add_setup_task(&synapses->hoister, kernel, teams.thread_count, task);
}

/* The handlers of a target in a later phase wait for it. */
void lower_synapse_stages(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    const Projection *projection = synapses->projection;
    int64_t phase = projection->pre.population->phase;
    int position = 1 + lower_every_step(synapses, 1), opening = OPENING_SYNAPSES;
    for (size_t i = 0; i < projection->handlers.count; i++) {
        const Handler *handler = &projection->handlers.items[i];
        const Population *population = slice_at(projection, handler->side)->population;
        if (population->phase > phase) {
            phase = population->phase;
            position = 1;
        }
        Sending sending = {.synapses = synapses, .phase = phase, .is_early = is_early(synapses, handler)},
                at_opening = sending;
        lower_handler(&sending, handler, step_stage(lowering, phase, position++));
        at_opening.is_opening = true;
        if (is_timetabled(population, handler->event))
            lower_handler(&at_opening, handler, opening_stage(lowering, opening++));
    }
}
