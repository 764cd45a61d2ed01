/* Terms that are made of params. The handlers that deliver them run at start-up, once for each synapse, to count and
 * weigh them. In a wired projection they then become entries of the wiring, and nothing else of a synapse is stored. */
#include "compiler/lower/delivery/delivery.h"

#include <float.h>

typedef struct {
    uint32_t channel;
    Expression *magnitude, *terms; /* running totals of the piece */
} Sender;

typedef struct {
    Synapses *synapses;
    SnnKernel kernel;
    const Handler *handler;
    LIST(Sender) senders;
} Weigher;

static Expression *as_word(const Synapses *synapses, Expression *value) {
    return build_convert(synapses->builder, TYPE_WORD, value);
}

static Expression *checked_delay(const Synapses *synapses, const Statement *accumulate) {
    Builder *builder = synapses->builder;
    Lowering *lowering = synapses->lowering;
    Expression *delay = total_delay(synapses, accumulate);
    const Site *site =
        new_site(lowering, synapses->projection->span, "a delay of {} steps is too long for a network of this size");
    Expression *fits = build_at_most(builder, delay, build_scalar(builder, lowering->plan->longest_delay));
    return as_word(synapses, build_check(builder, site, fits, delay, delay));
}

static Expression *new_total(Builder *builder, const char *name, Type type) {
    return build_variable(builder, new_placeholder(builder, name, type, BINDING_STEP));
}

static void add_to_total(Builder *builder, Block *block, Expression *total, Expression *amount) {
    append_assign(builder, block, total, build_add(builder, total, amount));
}

static void weigh_term(Weigher *weigher, Block *block, uint32_t channel, Expression *amount) {
    Builder *builder = weigher->synapses->builder;
    Sender sender = {channel, new_total(builder, "magnitude", TYPE_DOUBLE), new_total(builder, "terms", TYPE_INT)};
    add_to_total(builder, block, sender.magnitude, build_unary(builder, OPERATION_ABS, amount));
    add_to_total(builder, block, sender.terms, build_int(builder, 1));
    LIST_PUSH(builder->arena, &weigher->senders, sender);
}

/* No two pieces have a source in common, unless they are targets or entries of a list. */
static Expression *is_by_source(const Synapses *synapses) {
    RuleKind rule = synapses->projection->rule.kind;
    return build_bool(synapses->builder, synapses->projection->needs_order ||
                                             (rule != RULE_LIST && rule != RULE_INDEGREE && rule != RULE_COLUMN));
}

static void lower_delivery(void *state, Block *block, const Statement *accumulate) {
    Weigher *weigher = state;
    Synapses *synapses = weigher->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Population *population = slice_at(synapses->projection, accumulate->destination->side)->population;
    int number = accumulator_of(lowering, accumulate)->buffer->channel;
    double largest = lowering->model->real == TYPE_FLOAT ? FLT_MAX : DBL_MAX;
    Expression *first_source = build_int(builder, port_of(lowering, weigher->handler->event)->first_source);
    Expression *operands[] = {
        is_by_source(synapses),
        as_word(synapses, build_add(builder, first_source, neuron_at_end(synapses, SIDE_PRE))),
        build_scalar(builder, neuron_of(lowering, population)->first_run),
        as_word(synapses, destination_element(synapses, accumulate->destination)),
        build_whole(builder, TYPE_WORD, number),
        checked_delay(synapses, accumulate),
        check_amount(lowering, accumulate->destination, accumulate->operands[0], OPERATION_LESS_EQUAL, largest)};
    enum { FIRST_RUN = 2, CHANNEL = 4, TERM = 6, ALL };
    if (weigher->kernel == SNN_KERNEL_FILL)
        weigh_term(weigher, block,
                   lowering->plan->populations.items[population->index].first_channel + (uint32_t)number,
                   operands[TERM]);
    if (weigher->kernel == SNN_KERNEL_SURVEY)
        append_call(builder, block, "snn_survey_term", true, ALL - FIRST_RUN, operands + FIRST_RUN);
    else if (synapses->layout->is_static_table && weigher->kernel == SNN_KERNEL_FILL)
        append_call(builder, block, "snn_fill_entry", true, ALL, operands);
    else if (synapses->layout->is_static_table)
        append_call(builder, block, "snn_count_entry", true, CHANNEL, operands);
}

/* Instances that deliver the same terms need not all be weighed. */
static Block lower_handlers(Weigher *weigher, SnnKernel kernel) {
    Synapses *synapses = weigher->synapses;
    Builder *builder = synapses->builder;
    Block handlers = {0}, body = {0};
    Uses uses = new_uses(builder->arena);
    weigher->kernel = kernel;
    for (size_t i = 0; i < synapses->projection->handlers.count; i++) {
        weigher->handler = &synapses->projection->handlers.items[i];
        if (!synapses->strategy->handlers[i].is_static)
            continue;
        if (synapses->lowering->model->has_batch)
            add_block_uses(&uses, weigher->handler->body);
        append_block(builder, &handlers,
                     replace_statements(builder, weigher->handler->body, STATEMENT_DELIVER, lower_delivery, weigher));
    }
    if (handlers.count == 0 || !synapses->lowering->model->has_batch)
        return handlers;
    Block *inner = &body;
    if (is_used(&uses, synapses->builtins->instance))
        inner = for_all_instances(synapses->lowering, &body);
    else
        declare_instance(synapses->lowering, &body, build_int(builder, 0));
    append_block(builder, inner, handlers);
    return body;
}

static void append_to_count(Builder *builder, Block *block, Array *count, Expression *amount) {
    append_call(builder, block, "snn_add_to_count", false, OPERANDS(build_address(builder, count), amount));
}

static void count_synapses(Weigher *weigher) {
    Synapses *synapses = weigher->synapses;
    Builder *builder = synapses->builder;
    Expression *total = new_total(builder, "synapses", TYPE_INT);
    Block body = synapses->layout->is_static_table ? lower_handlers(weigher, SNN_KERNEL_COUNT) : (Block){0}, code = {0};
    add_to_total(builder, &body, total, build_int(builder, 1));
    Expression *distorted = count_distorted_delays(synapses);
    if (distorted) {
        synapses->distorted_delays = new_scalar(synapses->lowering, "distorted_delays", TYPE_INT);
        append_to_count(builder, append_if(builder, &body, build_less(builder, build_int(builder, 0), distorted)),
                        synapses->distorted_delays, distorted);
    }
    Generator generator = generate_synapses(synapses, body);
    append_declare(builder, &code, total->variable, build_int(builder, 0));
    append_block(builder, &code, generator.code);
    append_to_count(builder, &code, synapses->count = new_scalar(synapses->lowering, "synapses", TYPE_INT), total);
    generator.code = code;
    synapses->pieces = add_generator(&synapses->hoister, SNN_KERNEL_COUNT, generator);
}

static void fill_entries(Weigher *weigher) {
    Synapses *synapses = weigher->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Generator generator = generate_synapses(synapses, lower_handlers(weigher, SNN_KERNEL_FILL));
    if (weigher->senders.count == 0)
        return;
    Block before = {0}, after = {0};
    size_t first = lowering->plan->delivery_sites.count;
    for (size_t i = 0; i < weigher->senders.count; i++) {
        const Sender *sender = &weigher->senders.items[i];
        Array *magnitudes = new_array(builder, ARRAY_SCRATCH, "magnitudes", TYPE_DOUBLE, 0);
        Array *term_count = new_scalar(lowering, "term_count", TYPE_INT);
        append_declare(builder, &before, sender->magnitude->variable, build_real(builder, 0));
        append_declare(builder, &before, sender->terms->variable, build_int(builder, 0));
        append_assign(builder, &after, build_load(builder, magnitudes, element_number(lowering)), sender->magnitude);
        append_to_count(builder, &after, term_count, sender->terms);
        SnnDeliverySiteDescription description = {.channel = sender->channel,
                                                  .magnitudes = array_id(lowering, magnitudes)};
        description.contribution_count = array_id(lowering, term_count);
        LIST_PUSH(lowering->arena, &lowering->plan->delivery_sites, description);
    }
    append_block(builder, &before, generator.code);
    append_block(builder, &before, after);
    generator.code = before;
    SnnArrayId pieces = array_id(lowering, add_generator(&synapses->hoister, SNN_KERNEL_FILL, generator));
    for (size_t i = first; i < lowering->plan->delivery_sites.count; i++)
        lowering->plan->delivery_sites.items[i].item_count = pieces;
}

void lower_static_deliveries(Synapses *synapses) {
    Weigher weigher = {.synapses = synapses};
    count_synapses(&weigher);
    fill_entries(&weigher);
    if (!synapses->layout->is_static_table && weigher.senders.count > 0)
        add_generator(&synapses->hoister, SNN_KERNEL_SURVEY,
                      generate_synapses(synapses, lower_handlers(&weigher, SNN_KERNEL_SURVEY)));
}
