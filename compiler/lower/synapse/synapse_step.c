/* The stages of synapses that are not in the wiring: their equations and `on step`, then each handler.
 *
 * A handler's threads form teams. A team takes an event from a list, and its lanes share that neuron's synapses. No
 * synapse is reached twice in one stage, and all that they send is added exactly, so the sharing affects no bit. */
#include "compiler/lower/synapse/sending.h"

#include "runtime/kernel/stages.h"

enum {
    NEURONS_FOR_A_TEAM = 16, /* few neurons have an event in any one step */
    MOST_TARGETS_FOR_THREAD = 4,
};

/* ---- Teams ---- */

typedef struct {
    Expression *thread_count, *team_count; /* scalars; the second is for one list */
    Expression *list, *team;
    Traversal traversal;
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
                    .traversal = {.side = side, .lanes = size_scalar(synapses, "lanes", lanes)}};
    Expression *thread = element_number(synapses->lowering);
    Expression *team =
        append_temporary(builder, block, "team", build_quotient(builder, thread, formed.traversal.lanes));
    formed.traversal.lane =
        append_temporary(builder, block, "lane", build_remainder(builder, thread, formed.traversal.lanes));
    formed.list = append_temporary(builder, block, "list", build_quotient(builder, team, formed.team_count));
    formed.team = build_remainder(builder, team, formed.team_count);
    return formed;
}

static Block *for_team_share(Builder *builder, Block *block, const Teams *teams, Variable *counter, Expression *begin,
                             Expression *end) {
    return append_lane_loop(builder, block, counter, begin, end,
                            (Traversal){.lane = teams->team, .lanes = teams->team_count});
}

/* ---- Equations and `on step` ---- */

static Expression *step_by_source(Sending *sending, Block *block, Block code) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    Expression *sources = build_int(builder, synapses->projection->pre.size);
    Teams teams = form_teams(synapses, block, SIDE_PRE, build_int(builder, synapses->lowering->model->batch),
                             synapses->layout->count_lanes(synapses, SIDE_PRE), sources);
    declare_instance(synapses->lowering, block, teams.list);
    Block body = lower_sending(sending, block, code);
    Variable *source = new_counter(builder, "source");
    teams.traversal.position = build_variable(builder, source);
    traverse_synapses(synapses, for_team_share(builder, block, &teams, source, build_int(builder, 0), sources),
                      teams.traversal, body);
    return teams.thread_count;
}

static bool lower_every_step(Synapses *synapses, int position) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    Block code = synapses->step->equations, task = {0};
    append_block(builder, &code, projection->on_step);
    if (code.count == 0)
        return false;
    Sending sending = {.synapses = synapses, .phase = projection->pre.population->phase};
    Block *block = open_stage(lowering, &task);
    declare_time(lowering, block, false);
    Expression *threads =
        synapses->gathered.count > 0 ? gather_every_step(&sending, block, code) : step_by_source(&sending, block, code);
    add_split_task(&synapses->hoister, step_stage(lowering, sending.phase, position), reach_of_walks(lowering), threads,
                   task);
    return true;
}

/* ---- Handlers ---- */

static Expression *load_word(Builder *builder, Array *array, Expression *first, Expression *offset) {
    return build_convert(builder, TYPE_INT, build_load(builder, array, build_add(builder, first, offset)));
}

/* A reset drops the events that were on their way to it, but not those with which a spike schedule then starts again.
 */
static Expression *first_event(const Sending *sending, const Handler *handler, Array *events, Expression *list,
                               Expression *stamp) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *mark = load_word(builder, events, list, build_int(builder, SNN_LIST_MARK));
    Expression *first = sending->is_opening ? mark : build_int(builder, 0), *all = build_int(builder, UINT32_MAX);
    bool is_restarted = is_scheduled_event(slice_at(synapses->projection, handler->side)->population, handler->event);
    Array *origins[] = {synapses->origin, handler->side == SIDE_PRE
                                              ? neuron_of(lowering, synapses->projection->post.population)->origin
                                              : NULL};
    for (size_t i = 0; !sending->is_opening && !sending->is_static && i < COUNT_OF(origins); i++) {
        if (!origins[i])
            continue;
        Expression *origin = load_cell(lowering, synapses->hoister.owner, origins[i], NULL);
        Expression *dropped = build_select(builder, build_less(builder, stamp, origin), all, is_restarted ? mark : all);
        first = build_max(builder, first,
                          build_select(builder, build_at_most(builder, stamp, origin), dropped, build_int(builder, 0)));
    }
    return first;
}

static Block *open_scope(Builder *builder, Block *block) {
    return append_if(builder, block, build_bool(builder, true));
}

/* Gives a block after which the threads that entered it together go on together. */
static Block *open_in_company(Builder *builder, Block *block) {
    Expression *companions = append_temporary(builder, block, "companions",
                                              build_effect(builder, TYPE_WORD, "snn_active_mask", false, 0, NULL));
    Block *inner = open_scope(builder, block);
    append_call(builder, block, "snn_reconverge", false, OPERANDS(companions));
    return inner;
}

/* Opens the loop over the events of one list, and gives the walk its position. */
static Block *open_events(const Sending *sending, const Handler *handler, Block *block, Teams *teams,
                          Expression *delay) {
    Lowering *lowering = sending->synapses->lowering;
    Builder *builder = lowering->builder;
    const Slice *slice = slice_at(sending->synapses->projection, handler->side);
    Array *events = port_of(lowering, handler->event)->events;
    Expression *stamp = append_temporary(builder, block, "stamp", build_subtract(builder, end_stamp(lowering), delay));
    Expression *list =
        build_call(builder, TYPE_INT, "snn_find_list",
                   OPERANDS(build_address(builder, events), stamp, build_variable(builder, lowering->cursor.instance)));
    list = append_temporary(builder, block, "events", list);
    Variable *event = new_counter(builder, "event");
    block = for_team_share(builder, block, teams, event, first_event(sending, handler, events, list, stamp),
                           load_word(builder, events, list, build_int(builder, SNN_LIST_LENGTH)));
    if (sending->way == SEND_COUNTED)
        block = open_in_company(builder, block);
    Expression *neuron = append_temporary(
        builder, block, "neuron",
        load_word(builder, events, list,
                  build_add(builder, build_variable(builder, event), build_int(builder, SNN_LIST_NEURONS))));
    if (slice->size == slice->population->size) {
        teams->traversal.position = neuron;
        return block;
    }
    teams->traversal.position = append_temporary(builder, block, "position", slice_position(builder, slice, neuron));
    return append_if(builder, block, build_at_most(builder, build_int(builder, 0), teams->traversal.position));
}

/* The team of another delay may be at the same synapse, so its cells are not even stored back. */
static Block if_delay_matches(Synapses *synapses, Expression *own_delay, Expression *delay, Block body) {
    Builder *builder = synapses->builder;
    Block test = {0}, block = {0};
    Expression *matches = append_temporary(builder, &test, "has_delay", build_equal(builder, own_delay, delay));
    append_hoisted(&synapses->hoister, CODE_STEP, &block, test);
    *append_if(builder, &block, matches) = body;
    return block;
}

/* Where delays differ, there is a list for each of them, and only the synapses with that delay take its events. */
static Expression *spread_events(Sending *sending, const Handler *handler, Block *block) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *own_delay = sending->is_static ? build_int(builder, 0) : delay_at(synapses->projection, handler->side),
               *delay = own_delay;
    bool delays_differ = !is_fixed_at(own_delay, BINDING_GROUP);
    Expression *delays = delays_differ ? count_delays(synapses, handler->side) : build_int(builder, 1),
               *length = synapses->layout->count_lanes(synapses, handler->side);
    if (synapses->layout->is_listed)
        length = build_floor_divide(builder, length, delays);
    Block code = {0};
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
        if (synapses->layout->is_listed)
            teams.traversal.delay = delay;
    }
    if (sending->is_opening)
        block = append_if(builder, block, build_equal(builder, delay, build_int(builder, 0)));
    if (!sending->is_static)
        append_block(builder, &code, synapses->step->lazy_update);
    append_block(builder, &code, handler->body);
    Block body = lower_sending(sending, block, code);
    if (delays_differ && !teams.traversal.delay)
        body = if_delay_matches(synapses, own_delay, delay, body);
    block = open_events(sending, handler, block, &teams, delay);
    traverse_synapses(synapses, block, teams.traversal, body);
    return teams.thread_count;
}

/* Opens the two branches of a thread that sends in its own way if it can, and otherwise each term on its own. */
static void fork_ways(const Sending *sending, Block *block, Expression *is_possible, Sending *ways, Block **branches) {
    Statement *fork = append_statement(sending->synapses->builder, block, STATEMENT_IF, OPERANDS(is_possible));
    ways[0] = ways[1] = *sending;
    ways[1].way = SEND_EACH;
    branches[0] = &fork->body;
    branches[1] = &fork->otherwise;
}

/* Targets that share a thread share its reading of the events, which pays if there are threads to spare. A rank that
 * has only some targets could no longer skip the threads of the others. */
static int targets_for_thread(const Synapses *synapses) {
    enum { FEWEST_THREADS = 1 << 16 };
    int64_t targets = synapses->projection->post.size;
    int count = synapses->first_target ? 1 : MOST_TARGETS_FOR_THREAD;
    while (count > 1 && (targets % count != 0 || targets / count * synapses->lowering->model->batch < FEWEST_THREADS))
        count /= 2;
    return count;
}

/* Goes through all events once, for some targets. */
static void gather_for(const Sending *sending, const Handler *handler, Block *block, Expression **targets, int count) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    Sending sendings[MOST_TARGETS_FOR_THREAD];
    Block bodies[MOST_TARGETS_FOR_THREAD];
    for (int i = 0; i < count; i++) {
        sendings[i] = *sending;
        bodies[i] = lower_sending(&sendings[i], block, handler->body);
    }
    Teams alone = {0};
    Block *event = open_events(sending, handler, block, &alone, build_int(builder, 0));
    for (int i = 0; i < count; i++) {
        append_block(builder,
                     open_pair_in_grid(synapses, open_scope(builder, event), alone.traversal.position, targets[i]),
                     bodies[i]);
        Block *after = open_scope(builder, block);
        append_declare(builder, after, synapses->lowering->cursor.post, targets[i]);
        finish_sending(&sendings[i], after);
    }
}

/* A thread has a few targets in one instance. They lie apart, so that neighbouring threads have neighbouring ones. */
static Expression *gather_events(const Sending *sending, const Handler *handler, Block *block) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = lowering->builder;
    int count = targets_for_thread(synapses);
    int64_t gap = synapses->projection->post.size / count;
    Expression *targets[MOST_TARGETS_FOR_THREAD] = {append_temporary(
        builder, block, "target", split_element(lowering, block, build_int(builder, gap), lowering->model->batch))};
    for (int i = 1; i < count; i++)
        targets[i] = build_add(builder, targets[0], build_int(builder, i * gap));
    block = if_own_targets(synapses, block, targets[0], build_int(builder, 1));
    Sending ways[2];
    Block *branches[2];
    fork_ways(sending, block, build_effect(builder, TYPE_BOOL, "snn_are_sums_short", true, 0, NULL), ways, branches);
    for (int i = 0; i < 2; i++)
        gather_for(&ways[i], handler, branches[i], targets, count);
    return build_int(builder, gap * lowering->model->batch);
}

/* Threads that have the same chunk of every row share the events. */
static Expression *count_events(Sending *sending, const Handler *handler, Block *block) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *targets = build_int(builder, synapses->projection->post.size), *one = build_int(builder, 1);
    Expression *length = chunk_length_of(lowering, synapses->projection);
    Expression *chunks =
        build_add(builder, build_floor_divide(builder, build_subtract(builder, targets, one), length), one);
    Expression *windows = build_multiply(builder, chunks, build_int(builder, lowering->model->batch));
    Expression *sharers = build_effect(builder, TYPE_INT, "snn_choose_window_teams", true, OPERANDS(windows));
    Teams teams = {.thread_count = size_scalar(synapses, "threads", build_multiply(builder, windows, sharers)),
                   .team_count = size_scalar(synapses, "teams", sharers),
                   .traversal = {.side = SIDE_PRE, .lanes = size_scalar(synapses, "chunks", chunks)}};
    Expression *window =
        append_temporary(builder, block, "window", build_quotient(builder, element_number(lowering), teams.team_count));
    teams.team = build_remainder(builder, element_number(lowering), teams.team_count);
    teams.traversal.lane =
        append_temporary(builder, block, "lane", build_remainder(builder, window, teams.traversal.lanes));
    declare_instance(lowering, block, build_quotient(builder, window, teams.traversal.lanes));
    sending->window_start =
        append_temporary(builder, block, "window_start", build_multiply(builder, teams.traversal.lane, length));
    sending->window_length = build_min(builder, length, build_subtract(builder, targets, sending->window_start));
    Sending ways[2];
    Block *branches[2];
    fork_ways(sending, block, build_effect(builder, TYPE_BOOL, "snn_fits_window", true, OPERANDS(length)), ways,
              branches);
    for (int i = 0; i < 2; i++) {
        Block body = lower_sending(&ways[i], branches[i], handler->body);
        Block *event = open_events(&ways[i], handler, branches[i], &teams, build_int(builder, 0));
        traverse_synapses(synapses, event, teams.traversal, body);
        finish_sending(&ways[i], branches[i]);
    }
    return teams.thread_count;
}

/* Both other ways spare an atomic addition for each synapse, but need enough targets to keep a device busy. */
static Way choose_way(const Sending *sending, const Handler *handler) {
    enum { MANY_TARGETS = 1 << 14 };
    const Synapses *synapses = sending->synapses;
    const Projection *projection = synapses->projection;
    if (!sending->is_static || projection->post.size * synapses->lowering->model->batch < MANY_TARGETS)
        return SEND_EACH;
    DeliveryCensus census = count_deliveries(sending, handler->body);
    if (projection->rule.kind == RULE_ALL && synapses->layout->is_grid && census.direct > 0)
        return SEND_GATHERED;
    bool is_countable = synapses->layout == &PROCEDURAL_LAYOUT && census.count == 1 && census.uniform == 1 &&
                        chunk_length_of(synapses->lowering, projection) &&
                        slice_runs(synapses->builder, &projection->post).count == 2;
    return is_countable ? SEND_COUNTED : SEND_EACH;
}

static void lower_handler(Sending *sending, const Handler *handler, SnnKernel kernel) {
    Block task = {0}, *block = open_stage(sending->synapses->lowering, &task);
    declare_time(sending->synapses->lowering, block, true);
    sending->way = choose_way(sending, handler);
    Expression *threads = sending->way == SEND_GATHERED  ? gather_events(sending, handler, block)
                          : sending->way == SEND_COUNTED ? count_events(sending, handler, block)
                                                         : spread_events(sending, handler, block);
    add_split_task(&sending->synapses->hoister, kernel, reach_of_walks(sending->synapses->lowering), threads, task);
}

/* The handlers of a target in a later phase wait for it. */
void lower_synapse_stages(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    const Projection *projection = synapses->projection;
    int64_t phase = projection->pre.population->phase;
    int position = 1 + lower_every_step(synapses, 1), opening = INITIAL_SYNAPSES;
    for (size_t i = 0; i < projection->handlers.count; i++) {
        const Handler *handler = &projection->handlers.items[i];
        const Population *population = slice_at(projection, handler->side)->population;
        if (population->phase > phase) {
            phase = population->phase;
            position = 1;
        }
        Sending sending = {.synapses = synapses, .phase = phase, .is_static = is_static(synapses, handler)},
                at_opening = sending;
        lower_handler(&sending, handler, step_stage(lowering, phase, position++));
        at_opening.is_opening = true;
        if (is_scheduled_event(population, handler->event))
            lower_handler(&at_opening, handler, initial_stage(lowering, opening++));
    }
}
