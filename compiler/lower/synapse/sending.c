#include "compiler/lower/synapse/sending.h"

#include "compiler/slice.h"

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
        *delay = build_max(builder, build_subtract(builder, *delay, build_int(builder, 1)), build_int(builder, 0));
    return build_int(builder, !is_later || sending->is_opening);
}

static bool is_direct(const Sending *sending, const Statement *delivery) {
    return delivery->destination->side == SIDE_POST &&
           (sending->is_static ? is_fixed_at(total_delay(sending->synapses, delivery), BINDING_GROUP)
                               : !has_after(delivery));
}

typedef struct {
    const Sending *sending;
    DeliveryCensus census;
} Counter;

static void count_delivery(void *state, const Statement *delivery) {
    Counter *counter = state;
    bool direct = is_direct(counter->sending, delivery);
    counter->census.count++;
    counter->census.direct += direct;
    counter->census.uniform += direct && is_fixed_at(delivery->operands[0], BINDING_GROUP);
}

DeliveryCensus count_deliveries(const Sending *sending, Block code) {
    Counter counter = {.sending = sending};
    visit_statements(code, STATEMENT_DELIVER, count_delivery, &counter);
    return counter.census;
}

/* ---- Terms made of params ---- */

/* Where in the rings an early delivery goes, but for the element. */
typedef struct {
    Expression *base, *first_run, *channel, *delay, *scale;
} Route;

static Route plan_route(Sending *sending, const Statement *delivery) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    const Input *input = input_of(synapses->lowering, delivery->destination->member);
    Expression *delay = total_delay(synapses, delivery), *lead = lead_of(sending, delivery, &delay);
    Expression *unit = build_scalar(builder, input->unit);
    Route route = {.first_run = build_scalar(builder, receiver_of(sending, delivery)->first_run),
                   .channel = build_whole(builder, TYPE_WORD, input->channel),
                   .delay = build_convert(builder, TYPE_WORD, delay)};
    route.base = append_temporary(builder, &sending->before, "base",
                                  build_effect(builder, TYPE_WORD, "snn_slot_after", true, OPERANDS(lead)));
    route.scale = append_temporary(builder, &sending->before, "scale",
                                   build_effect(builder, TYPE_DOUBLE, "snn_scale_of", false, OPERANDS(unit)));
    return route;
}

static void gather_units(Sending *sending, Block *block, Route route, Expression *element, Expression *term) {
    Builder *builder = sending->synapses->builder;
    Expression *sum = append_temporary(builder, &sending->before, "units", build_int(builder, 0));
    append_assign(builder, block, sum,
                  build_add(builder, sum,
                            build_effect(builder, TYPE_INT, "snn_short_units_of", false, OPERANDS(term, route.scale))));
    append_call(builder, &sending->after, "snn_deliver_units", true,
                OPERANDS(route.base, route.first_run, element, route.channel, route.delay, sum));
}

static void count_in_window(Sending *sending, Block *block, Route route, Expression *term) {
    Synapses *synapses = sending->synapses;
    Builder *builder = synapses->builder;
    const Slice *targets = &synapses->projection->post;
    Expression *offset =
        build_subtract(builder, build_variable(builder, synapses->lowering->cursor.post), sending->window_start);
    Expression *first = in_instance(synapses->lowering, build_int(builder, targets->population->size),
                                    slice_element(builder, targets, sending->window_start));
    append_call(builder, &sending->before, "snn_open_window", false, OPERANDS(sending->window_length));
    append_call(builder, block, "snn_count_in_window", false, OPERANDS(offset));
    append_call(builder, &sending->after, "snn_close_window", true,
                OPERANDS(route.base, route.first_run, first, route.channel, route.delay, term, route.scale,
                         sending->window_length));
}

static void deliver_early(Sending *sending, Block *block, const Statement *delivery) {
    Builder *builder = sending->synapses->builder;
    Route route = plan_route(sending, delivery);
    Expression *element = destination_element(sending->synapses, delivery);
    Expression *term = append_temporary(builder, block, "term", delivery->operands[0]);
    if (sending->way == SEND_GATHERED && is_direct(sending, delivery))
        gather_units(sending, block, route, element, term);
    else if (sending->way == SEND_COUNTED)
        count_in_window(sending, block, route, delivery->operands[0]);
    else
        append_call(builder, block, "snn_deliver_term", true,
                    OPERANDS(route.base, route.first_run, element, route.channel, route.delay, term, route.scale));
}

/* ---- Terms that read state ---- */

Expression *check_term(Lowering *lowering, const Destination *destination, Expression *term) {
    Builder *builder = lowering->builder;
    const Site *site = new_site(lowering, destination->span, "a synapse delivers {} to '%s', which is out of range",
                                destination->member->name);
    return build_check(builder, site,
                       build_less(builder, build_unary(builder, OPERATION_ABS, term), build_real(builder, 0x1p39)),
                       term, term);
}

static void deliver_exactly(const Sending *sending, Block *block, const Statement *delivery, Expression *term,
                            Expression *element) {
    Lowering *lowering = sending->synapses->lowering;
    Builder *builder = lowering->builder;
    const Destination *destination = delivery->destination;
    const Input *input = input_of(lowering, destination->member);
    if (destination->side == SIDE_PRE && !is_split_by_instance(lowering))
        input->sums->sharing.remote_access = SNN_ADDED_TO;
    Expression *after = has_after(delivery) ? delivery->operands[1] : build_int(builder, 0),
               *lead = lead_of(sending, delivery, &after);
    Expression *due = build_add(
        builder, build_add(builder, read_builtin(lowering, lowering->model->builtins.running_step), lead), after);
    term = check_term(lowering, destination, append_temporary(builder, block, "term", term));
    append_call(builder, block, "snn_deliver_exactly", true,
                OPERANDS(build_address(builder, input->sums),
                         sum_number(receiver_of(sending, delivery), input, due, element), term));
}

/* ---- The code of a synapse ---- */

static void lower_delivery(void *state, Block *block, const Statement *delivery) {
    Sending *sending = state;
    Synapses *synapses = sending->synapses;
    if (sending->is_static) {
        deliver_early(sending, block, delivery);
    } else if (sending->way == SEND_TILED && gathers(synapses->projection, delivery)) {
        add_to_gathered(synapses, block, delivery);
    } else {
        deliver_exactly(sending, block, delivery, delivery->operands[0], destination_element(synapses, delivery));
    }
}

typedef struct {
    Rewriter rewriter;
    Expression *pair;
} Redrawer;

static Expression *draw_for_pair(Rewriter *rewriter, Expression *expression) {
    if (expression->binding < BINDING_STEP)
        return expression;
    expression = rewrite_operands(rewriter, expression);
    if (expression->kind != EXPRESSION_DRAW || expression->operands[DRAW_STEP]->binding < BINDING_STEP)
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

/* An early handler with locals computes in double, as it would for the wiring. */
Block lower_sending(Sending *sending, Block *prologue, Block code) {
    Synapses *synapses = sending->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    CodeKind kind = sending->is_static && uses_of_block(builder->arena, code).locals.count > 0 ? CODE_SETUP : CODE_STEP;
    if (synapses->layout->shares_slots)
        code = draw_for_pairs(lowering, code);
    code = replace_statements(builder, code, STATEMENT_DELIVER, lower_delivery, sending);
    View view = {synapses->hoister.owner, STORES_ALL, true, end_stamp(lowering),
                 sending->is_opening ? INT64_MAX : sending->phase};
    Block body = {0};
    append_hoisted(&synapses->hoister, kind, prologue, sending->before);
    append_hoisted(&synapses->hoister, kind, &body, with_cells(lowering, view, code));
    return body;
}

void finish_sending(const Sending *sending, Block *block) {
    append_hoisted(&sending->synapses->hoister, CODE_STEP, block, sending->after);
}
