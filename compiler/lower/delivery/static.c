/* Static handlers also run at start-up, once for each synapse. That gives the range of their contributions, from which
 * the runtime chooses the fixed-point unit. In the static table each contribution then becomes an entry. */
#include "compiler/lower/delivery/delivery.h"

#include <float.h>

typedef struct {
    uint32_t channel;
    Expression *magnitude, *count; /* running totals of the work item */
} DeliverySite;

typedef struct {
    Synapses *synapses;
    SnnKernel kernel;
    const Handler *handler;
    LIST(DeliverySite) sites;
} RangeAnalysis;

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

static void add_to_range(RangeAnalysis *analysis, Block *block, uint32_t channel, Expression *amount) {
    Builder *builder = analysis->synapses->builder;
    DeliverySite site = {channel, new_total(builder, "magnitude", TYPE_DOUBLE),
                         new_total(builder, "contributions", TYPE_INT)};
    add_to_total(builder, block, site.magnitude, build_unary(builder, OPERATION_ABS, amount));
    add_to_total(builder, block, site.count, build_int(builder, 1));
    LIST_PUSH(builder->arena, &analysis->sites, site);
}

/* No two work items have a source in common, unless they are targets or entries of a list. */
static Expression *is_by_source(const Synapses *synapses) {
    RuleKind rule = synapses->projection->rule.kind;
    return build_bool(synapses->builder, synapses->projection->needs_order ||
                                             (rule != RULE_LIST && rule != RULE_INDEGREE && rule != RULE_COLUMN));
}

static void lower_accumulate(void *state, Block *block, const Statement *accumulate) {
    RangeAnalysis *analysis = state;
    Synapses *synapses = analysis->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Population *population = slice_at(synapses->projection, accumulate->destination->side)->population;
    int number = accumulator_of(lowering, accumulate)->buffer->channel;
    double largest = lowering->model->real == TYPE_FLOAT ? FLT_MAX : DBL_MAX;
    Expression *first_source = build_int(builder, port_of(lowering, analysis->handler->event)->first_source);
    Expression *operands[] = {
        is_by_source(synapses),
        as_word(synapses, build_add(builder, first_source, neuron_at_end(synapses, SIDE_PRE))),
        build_scalar(builder, neuron_of(lowering, population)->first_run),
        as_word(synapses, destination_element(synapses, accumulate->destination)),
        build_whole(builder, TYPE_WORD, number),
        checked_delay(synapses, accumulate),
        check_amount(lowering, accumulate->destination, accumulate->operands[0], OPERATION_LESS_EQUAL, largest)};
    enum { FIRST_RUN = 2, CHANNEL = 4, AMOUNT = 6, ALL };
    if (analysis->kernel == SNN_KERNEL_FILL)
        add_to_range(analysis, block,
                     lowering->plan->populations.items[population->index].first_channel + (uint32_t)number,
                     operands[AMOUNT]);
    if (analysis->kernel == SNN_KERNEL_SURVEY)
        append_call(builder, block, "snn_survey_term", true, ALL - FIRST_RUN, operands + FIRST_RUN);
    else if (synapses->layout->is_static_table && analysis->kernel == SNN_KERNEL_FILL)
        append_call(builder, block, "snn_fill_entry", true, ALL, operands);
    else if (synapses->layout->is_static_table)
        append_call(builder, block, "snn_count_entry", true, CHANNEL, operands);
}

/* One instance stands for all if they deliver the same contributions. */
static Block lower_handlers(RangeAnalysis *analysis, SnnKernel kernel) {
    Synapses *synapses = analysis->synapses;
    Builder *builder = synapses->builder;
    Block handlers = {0}, body = {0};
    Uses uses = new_uses(builder->arena);
    analysis->kernel = kernel;
    for (size_t i = 0; i < synapses->projection->handlers.count; i++) {
        analysis->handler = &synapses->projection->handlers.items[i];
        if (!synapses->strategy->handlers[i].is_static)
            continue;
        if (synapses->lowering->model->has_batch)
            add_block_uses(&uses, analysis->handler->body);
        append_block(
            builder, &handlers,
            replace_statements(builder, analysis->handler->body, STATEMENT_DELIVER, lower_accumulate, analysis));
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

static void count_synapses(RangeAnalysis *analysis) {
    Synapses *synapses = analysis->synapses;
    Builder *builder = synapses->builder;
    Expression *total = new_total(builder, "synapses", TYPE_INT);
    Block body = synapses->layout->is_static_table ? lower_handlers(analysis, SNN_KERNEL_COUNT) : (Block){0},
          code = {0};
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
    synapses->item_count = add_generator(&synapses->hoister, SNN_KERNEL_COUNT, generator);
}

static void fill_entries(RangeAnalysis *analysis) {
    Synapses *synapses = analysis->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Generator generator = generate_synapses(synapses, lower_handlers(analysis, SNN_KERNEL_FILL));
    if (analysis->sites.count == 0)
        return;
    Block before = {0}, after = {0};
    size_t first = lowering->plan->delivery_sites.count;
    for (size_t i = 0; i < analysis->sites.count; i++) {
        const DeliverySite *site = &analysis->sites.items[i];
        Array *magnitudes = new_array(builder, ARRAY_SCRATCH, "magnitudes", TYPE_DOUBLE, 0);
        Array *contribution_count = new_scalar(lowering, "contribution_count", TYPE_INT);
        append_declare(builder, &before, site->magnitude->variable, build_real(builder, 0));
        append_declare(builder, &before, site->count->variable, build_int(builder, 0));
        append_assign(builder, &after, build_load(builder, magnitudes, element_number(lowering)), site->magnitude);
        append_to_count(builder, &after, contribution_count, site->count);
        SnnDeliverySiteDescription description = {.channel = site->channel,
                                                  .magnitudes = array_id(lowering, magnitudes)};
        description.contribution_count = array_id(lowering, contribution_count);
        LIST_PUSH(lowering->arena, &lowering->plan->delivery_sites, description);
    }
    append_block(builder, &before, generator.code);
    append_block(builder, &before, after);
    generator.code = before;
    SnnArrayId items = array_id(lowering, add_generator(&synapses->hoister, SNN_KERNEL_FILL, generator));
    for (size_t i = first; i < lowering->plan->delivery_sites.count; i++)
        lowering->plan->delivery_sites.items[i].item_count = items;
}

void lower_static_deliveries(Synapses *synapses) {
    RangeAnalysis analysis = {.synapses = synapses};
    count_synapses(&analysis);
    fill_entries(&analysis);
    if (!synapses->layout->is_static_table && analysis.sites.count > 0)
        add_generator(&synapses->hoister, SNN_KERNEL_SURVEY,
                      generate_synapses(synapses, lower_handlers(&analysis, SNN_KERNEL_SURVEY)));
}
