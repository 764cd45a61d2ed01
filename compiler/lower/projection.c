/* Lowers a projection whose handlers only deliver params. They run at start-up, once for each synapse, and what they
 * deliver becomes entries of the wiring. Nothing else of a synapse is stored; a recording computes it again. */
#include "compiler/lower/lowering.h"
#include "compiler/slice.h"

#include <float.h>

typedef struct {
    uint32_t channel;
    Expression *magnitude, *terms; /* running totals of the piece */
} Sender;

typedef struct {
    Lowering *lowering;
    Builder *builder;
    const Builtins *builtins;
    const Projection *projection;
    Hoister hoister;
    SortedList list; /* if something needs the synapses in order */
    SnnKernel kernel;
    bool is_by_source; /* no two pieces have a source in common */
    const Handler *handler;
    LIST(Sender) senders;
} Synapses;

/* ---- Visiting synapses in the order of a recording ---- */

static void list_synapses(Synapses *synapses) {
    Builder *builder = synapses->builder;
    const Builtins *builtins = synapses->builtins;
    Block body = {0};
    append_pair(
        builder, &body, &synapses->list,
        join_halves(builder, build_variable(builder, builtins->pre_id), build_variable(builder, builtins->post_id)),
        build_variable(builder, builtins->identity));
    add_generator(&synapses->hoister, SNN_KERNEL_LIST,
                  generate_by_rule(synapses->lowering, synapses->projection, body));
}

/* A piece is a source, whose synapses it finds by bisection. */
static Generator generate_in_order(const Synapses *synapses, Block body) {
    Builder *builder = synapses->builder;
    const Builtins *builtins = synapses->builtins;
    Generator generator = {.piece_count = build_int(builder, synapses->projection->pre.size)};
    Block *row = &generator.code;
    append_declare(builder, row, builtins->synapse_count, build_scalar(builder, synapses->list.room));
    append_declare(builder, row, builtins->pre_id, element_number(synapses->lowering));
    Expression *source = build_variable(builder, builtins->pre_id), *zero = build_int(builder, 0), *bounds[2];
    for (int side = 0; side < 2; side++) {
        Expression *pair = join_halves(builder, build_add(builder, source, build_int(builder, side)), zero);
        bounds[side] = build_call(builder, TYPE_INT, "snn_find_pair",
                                  OPERANDS(build_address(builder, synapses->list.sorted),
                                           build_variable(builder, builtins->synapse_count), pair));
    }
    Block *synapse = append_for(builder, row, builtins->rank, bounds[0], bounds[1]);
    Expression *index = build_multiply(builder, build_variable(builder, builtins->rank), build_int(builder, 2));
    append_declare(
        builder, synapse, builtins->post_id,
        build_subtract(builder, build_load(builder, synapses->list.sorted, index), join_halves(builder, source, zero)));
    append_declare(builder, synapse, builtins->identity,
                   build_load(builder, synapses->list.sorted, build_add(builder, index, build_int(builder, 1))));
    if (synapses->projection->rule.kind == RULE_LIST)
        append_declare(builder, synapse, builtins->ordinal, build_variable(builder, builtins->identity));
    append_block(builder, synapse, body);
    return generator;
}

/* Whether a projection is recorded must not change how its terms are summed. */
static Generator generate(const Synapses *synapses, Block body) {
    return synapses->projection->needs_order ? generate_in_order(synapses, body)
                                             : generate_by_rule(synapses->lowering, synapses->projection, body);
}

/* ---- Counting and filling ---- */

static Expression *as_word(const Synapses *synapses, Expression *value) {
    return build_convert(synapses->builder, TYPE_WORD, value);
}

static Expression *checked_delay(const Synapses *synapses, const Statement *delivery) {
    Builder *builder = synapses->builder;
    Lowering *lowering = synapses->lowering;
    Expression *delay = synapses->projection->delay;
    if (delivery->operand_count > 1)
        delay = build_add(builder, delay, delivery->operands[1]);
    const Site *site =
        new_site(lowering, synapses->projection->span, "a delay of {} steps is too long for a network of this size");
    Expression *fits = build_at_most(builder, delay, build_scalar(builder, lowering->plan->longest_delay));
    return as_word(synapses, build_check(builder, site, fits, delay, delay));
}

static Expression *checked_term(const Synapses *synapses, const Statement *delivery) {
    Builder *builder = synapses->builder;
    const Destination *destination = delivery->destination;
    Expression *term = delivery->operands[0];
    Expression *largest = build_real(builder, synapses->lowering->model->real == TYPE_FLOAT ? FLT_MAX : DBL_MAX);
    const Site *site = new_site(synapses->lowering, destination->span,
                                "a synapse delivers {} to '%s', which is out of range", destination->member->name);
    return build_check(builder, site, build_at_most(builder, build_unary(builder, OPERATION_ABS, term), largest), term,
                       term);
}

static Expression *new_total(Builder *builder, const char *name, Type type) {
    return build_variable(builder, new_placeholder(builder, name, type, LEVEL_STEP));
}

static void add_to_total(Builder *builder, Block *block, Expression *total, Expression *amount) {
    append_assign(builder, block, total, build_add(builder, total, amount));
}

static void lower_delivery(void *state, Block *block, const Statement *delivery) {
    Synapses *synapses = state;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    bool is_backwards = delivery->destination->side == SIDE_PRE;
    Expression *source = slice_element(builder, &projection->pre, build_variable(builder, synapses->builtins->pre_id));
    Expression *target =
        is_backwards ? source
                     : slice_element(builder, &projection->post, build_variable(builder, synapses->builtins->post_id));
    int population = (is_backwards ? projection->pre : projection->post).population->index;
    Expression *first_source = build_int(builder, outlet_of(lowering, synapses->handler->event)->first_source);
    ExpressionList operands = {0};
    LIST_PUSH(builder->arena, &operands, build_bool(builder, synapses->is_by_source));
    LIST_PUSH(builder->arena, &operands, as_word(synapses, build_add(builder, first_source, source)));
    LIST_PUSH(builder->arena, &operands, build_scalar(builder, lowering->first_runs[population]));
    LIST_PUSH(builder->arena, &operands, as_word(synapses, target));
    if (synapses->kernel == SNN_KERNEL_FILL) {
        int channel = inlet_of(lowering, delivery->destination->member)->channel;
        Expression *term = checked_term(synapses, delivery);
        LIST_PUSH(builder->arena, &operands, build_whole(builder, TYPE_WORD, channel));
        LIST_PUSH(builder->arena, &operands, checked_delay(synapses, delivery));
        LIST_PUSH(builder->arena, &operands, term);
        Sender sender = {lowering->plan->populations.items[population].first_channel + (uint32_t)channel,
                         new_total(builder, "magnitude", TYPE_DOUBLE), new_total(builder, "terms", TYPE_INT)};
        add_to_total(builder, block, sender.magnitude, build_unary(builder, OPERATION_ABS, term));
        add_to_total(builder, block, sender.terms, build_int(builder, 1));
        LIST_PUSH(builder->arena, &synapses->senders, sender);
    }
    const char *function = synapses->kernel == SNN_KERNEL_FILL ? "snn_fill_entry" : "snn_count_entry";
    append_evaluate(builder, block,
                    build_effect(builder, TYPE_BOOL, function, true, (int)operands.count, operands.items));
}

static Block lower_handlers(Synapses *synapses, SnnKernel kernel) {
    Block body = {0};
    synapses->kernel = kernel;
    for (size_t i = 0; i < synapses->projection->handlers.count; i++) {
        synapses->handler = &synapses->projection->handlers.items[i];
        append_block(synapses->builder, &body,
                     replace_deliveries(synapses->builder, synapses->handler->body, lower_delivery, synapses));
    }
    return body;
}

static void append_to_count(Builder *builder, Block *block, Array *count, Expression *amount) {
    append_evaluate(
        builder, block,
        build_effect(builder, TYPE_BOOL, "snn_add_to_count", false, OPERANDS(build_address(builder, count), amount)));
}

static void count_entries(Synapses *synapses) {
    Builder *builder = synapses->builder;
    Expression *total = new_total(builder, "synapses", TYPE_INT);
    Block body = lower_handlers(synapses, SNN_KERNEL_COUNT), code = {0};
    add_to_total(builder, &body, total, build_int(builder, 1));
    Generator generator = generate(synapses, body);
    append_declare(builder, &code, total->variable, build_int(builder, 0));
    append_block(builder, &code, generator.code);
    append_to_count(builder, &code, synapses->lowering->plan->synapse_count, total);
    generator.code = code;
    add_generator(&synapses->hoister, SNN_KERNEL_COUNT, generator);
}

static void fill_entries(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Generator generator = generate(synapses, lower_handlers(synapses, SNN_KERNEL_FILL));
    if (synapses->senders.count == 0)
        return;
    Block before = {0}, after = {0};
    size_t first = lowering->plan->senders.count;
    for (size_t i = 0; i < synapses->senders.count; i++) {
        const Sender *sender = &synapses->senders.items[i];
        Array *magnitudes = new_array(builder, ARRAY_SCRATCH, "magnitudes", TYPE_DOUBLE, 0);
        Array *term_count = new_scalar(lowering, "term_count", TYPE_INT);
        append_declare(builder, &before, sender->magnitude->variable, build_real(builder, 0));
        append_declare(builder, &before, sender->terms->variable, build_int(builder, 0));
        append_assign(builder, &after, build_load(builder, magnitudes, element_number(lowering)), sender->magnitude);
        append_to_count(builder, &after, term_count, sender->terms);
        SnnSenderDescription description = {.channel = sender->channel, .magnitudes = array_id(lowering, magnitudes)};
        description.term_count = array_id(lowering, term_count);
        LIST_PUSH(builder->arena, &lowering->plan->senders, description);
    }
    append_block(builder, &before, generator.code);
    append_block(builder, &before, after);
    generator.code = before;
    SnnArrayId pieces = array_id(lowering, add_generator(&synapses->hoister, SNN_KERNEL_FILL, generator));
    for (size_t i = first; i < lowering->plan->senders.count; i++)
        lowering->plan->senders.items[i].piece_count = pieces;
}

/* ---- Checks and recordings ---- */

/* Those that read the number of synapses wait until that is known, and come before anything relies on them. */
static void check_projection(Synapses *synapses) {
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    Block late = {0};
    for (size_t i = 0; i < projection->checks.count; i++) {
        Expression *check = projection->checks.items[i];
        if (is_fixed_at(check, LEVEL_GROUP)) {
            check_at_start(&synapses->hoister, check);
            continue;
        }
        if (late.count == 0)
            append_declare(builder, &late, synapses->builtins->synapse_count,
                           build_scalar(builder, synapses->list.room));
        append_evaluate(builder, &late, check);
    }
    add_task(&synapses->hoister, SNN_KERNEL_CHECK,
             (Task){.count = build_int(builder, 1), .body = hoist_block(&synapses->hoister, CODE_SETUP, late)});
}

static void export_recordings(Synapses *synapses, const RecordingList *recordings) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Block body = {0};
    for (size_t i = 0; i < recordings->count; i++) {
        const Recording *recording = recordings->items[i];
        bool is_values = recording->kind == RECORDING_SYNAPSE_VALUES;
        Array *buffer =
            new_array(builder, ARRAY_SCRATCH, "exported", is_values ? recorded_type(lowering, recording) : TYPE_INT, 0);
        SnnRecordingDescription *description = schedule_recording(&synapses->hoister, recording);
        description->group = synapses->hoister.group;
        description->list = synapses->list.index;
        description->buffer = array_id(lowering, buffer);
        append_assign(builder, &body, build_load(builder, buffer, build_variable(builder, synapses->builtins->rank)),
                      is_values ? recording->value : synapses->projection->delay);
    }
    add_generator(&synapses->hoister, SNN_KERNEL_EXPORT, generate_in_order(synapses, body));
}

void lower_projection(Lowering *lowering, const Projection *projection, uint32_t group) {
    RuleKind rule = projection->rule.kind;
    Synapses synapses = {
        .lowering = lowering,
        .builder = lowering->builder,
        .builtins = &lowering->model->builtins,
        .projection = projection,
        .hoister = new_hoister(lowering, group, 0),
        .is_by_source = projection->needs_order || (rule != RULE_LIST && rule != RULE_INDEGREE),
    };
    const RecordingList *recordings = recordings_of(lowering, projection);
    if (projection->needs_order || recordings->count > 0)
        synapses.list = new_sorted_list(lowering, group, projection->span, false);
    check_projection(&synapses);
    if (synapses.list.count)
        list_synapses(&synapses);
    count_entries(&synapses);
    fill_entries(&synapses);
    if (recordings->count > 0)
        export_recordings(&synapses, recordings);
    finish_hoisting(&synapses.hoister);
}
