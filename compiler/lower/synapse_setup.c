/* What is done once for synapses that are not in the wiring: measuring their delays, filling their slots, hashing them.
 */
#include "compiler/lower/cells.h"

#include <string.h>

/* ---- Delays ---- */

typedef struct {
    Synapses *synapses;
    Block for_group, for_each; /* by whether what is measured differs between synapses */
} Measurer;

static void raise_count(Measurer *measurer, Array *count, Expression *value) {
    Synapses *synapses = measurer->synapses;
    Builder *builder = synapses->builder;
    Block *block = is_fixed_at(value, LEVEL_GROUP) ? &measurer->for_group : &measurer->for_each;
    if (varies_by_instance(synapses->lowering, value))
        block = for_all_instances(synapses->lowering, block);
    append_evaluate(
        builder, block,
        build_effect(builder, TYPE_BOOL, "snn_raise_count", false, OPERANDS(build_address(builder, count), value)));
}

static void ask_for_rows(Measurer *measurer, Ring ring, Expression *delay, int64_t more) {
    Synapses *synapses = measurer->synapses;
    Builder *builder = synapses->builder;
    Array *rows = ring.cells->count;
    Expression *least = build_add(builder, delay, build_int(builder, more));
    if (!is_fixed_at(delay, LEVEL_GROUP))
        raise_count(measurer, rows, build_int(builder, more));
    if (synapses->is_rewired && !is_fixed_at(delay, LEVEL_GROUP))
        let_ring_grow(synapses, ring);
    raise_count(measurer, rows, build_call(builder, TYPE_INT, "snn_power_of_two_from", OPERANDS(least)));
}

/* What another rank does must get here within the delay. */
static void limit_lag(Measurer *measurer, Expression *delay) {
    Synapses *synapses = measurer->synapses;
    if (!is_split_by_instance(synapses->lowering))
        raise_count(measurer, synapses->lowering->plan->lag_complement, complement_delay(synapses->builder, delay));
}

static void measure_history(Measurer *measurer, const Foreign *foreign) {
    Synapses *synapses = measurer->synapses;
    Lowering *lowering = synapses->lowering;
    Array *ring = history_of(neuron_of(lowering, foreign->owner.population), foreign)->ring;
    Expression *delay = delay_at(synapses->projection, foreign->relation == RELATION_PRE ? SIDE_PRE : SIDE_POST);
    ask_for_rows(measurer, (Ring){RING_HISTORY, ring}, delay, 1);
    if (is_remote(lowering, synapses->hoister.owner, foreign)) {
        ring->sharing.visitors = SNN_READ_IN_STEPS;
        limit_lag(measurer, delay);
    }
}

static void measure_after(void *state, Block *block, const Statement *delivery) {
    (void)block;
    Measurer *measurer = state;
    Lowering *lowering = measurer->synapses->lowering;
    if (!has_after(delivery))
        return;
    Expression *after = is_fixed_at(delivery->operands[1], LEVEL_ELEMENT) ? delivery->operands[1]
                                                                          : measurer->synapses->projection->max_after;
    if (after)
        ask_for_rows(measurer, (Ring){RING_SUMS, inlet_of(lowering, delivery->destination->member)->sums}, after, 1);
    else
        report_error(lowering->diagnostics, delivery->destination->span,
                     "this 'after' can change, so projection '%s' must set 'max_after'",
                     measurer->synapses->projection->name);
}

/* A list must outlast its longest delay by a step, in which it is emptied. */
static void measure_handler(Measurer *measurer, const Handler *handler) {
    Synapses *synapses = measurer->synapses;
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *delay =
        is_early(synapses, handler) ? build_int(builder, 0) : delay_at(synapses->projection, handler->side);
    ask_for_rows(measurer, (Ring){RING_EVENTS, outlet_of(lowering, handler->event)->events}, delay, 2);
    if (handler->side == SIDE_PRE)
        limit_lag(measurer, delay);
    if (!is_early(synapses, handler))
        replace_statements(builder, handler->body, STATEMENT_DELIVER, measure_after, measurer);
    DelayRange *range = &synapses->delays[handler->side - SIDE_PRE];
    if (is_fixed_at(delay, LEVEL_GROUP) || range->longest)
        return;
    *range =
        (DelayRange){new_scalar(lowering, "longest_delay", TYPE_INT), new_scalar(lowering, "shortest_delay", TYPE_INT)};
    raise_count(measurer, range->longest, delay);
    raise_count(measurer, range->shortest_complement, complement_delay(builder, delay));
}

void measure_delays(Synapses *synapses) {
    const Projection *projection = synapses->projection;
    Measurer measurer = {.synapses = synapses};
    for (size_t i = 0; synapses->layout != LAYOUT_WIRED && i < projection->handlers.count; i++)
        measure_handler(&measurer, &projection->handlers.items[i]);
    replace_statements(synapses->builder, projection->on_step, STATEMENT_DELIVER, measure_after, &measurer);
    Mentions mentions = mentions_of_synapses(synapses);
    for (size_t i = 0; i < mentions.foreigns.count; i++)
        if (needs_history(projection, mentions.foreigns.items[i]->foreign))
            measure_history(&measurer, mentions.foreigns.items[i]->foreign);
    add_setup_task(&synapses->hoister, SNN_KERNEL_MEASURE, build_int(synapses->builder, 1), measurer.for_group);
    if (measurer.for_each.count > 0)
        add_generator(&synapses->hoister, SNN_KERNEL_MEASURE, generate_synapses(synapses, measurer.for_each));
}

/* ---- First values ---- */

void initialise_slot(Synapses *synapses, Block *block, const Mentions *given) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Hoister *hoister = &synapses->hoister;
    Block parts[] = {[GRAIN_EACH] = {0}, [GRAIN_SHARED] = {0}};
    for (size_t i = 0; i < synapses->projection->members.count; i++) {
        const Member *member = synapses->projection->members.items[i];
        if (member->state->grain != GRAIN_GLOBAL && !(given && is_assigned(given, member->state)))
            append_assign(builder, &parts[member->state->grain], build_own(builder, member->state), member->initial);
    }
    if (synapses->updated)
        append_assign(builder, &parts[GRAIN_EACH], build_own(builder, synapses->updated),
                      build_variable(builder, synapses->builtins->setting_step));
    View view = {.owner = hoister->owner, .stores = STORES_ALL};
    append_block(builder, block, with_cells(lowering, view, parts[GRAIN_SHARED]));
    append_verbatim(builder, block, hoister->initialise);
    if (parts[GRAIN_EACH].count + hoister->initialise_instances.count == 0)
        return;
    block = for_instances(lowering, block);
    append_block(builder, block, with_cells(lowering, view, parts[GRAIN_EACH]));
    append_verbatim(builder, block, hoister->initialise_instances);
}

static void mark_pair(Synapses *synapses, Block *block) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const Builtins *builtins = synapses->builtins;
    Expression *slot = build_variable(builder, lowering->cursor.index),
               *pre = build_variable(builder, lowering->cursor.pre);
    if (synapses->mask) {
        Expression *bit = bit_of(synapses, pre, build_variable(builder, lowering->cursor.post));
        Expression *was_set = build_effect(builder, TYPE_BOOL, "snn_set_bit", false,
                                           OPERANDS(build_address(builder, synapses->mask), bit));
        append_requirement(lowering, block, build_not(builder, append_temporary(builder, block, "was_set", was_set)),
                           new_site(lowering, synapses->projection->storage_span,
                                    "this storage cannot hold repeats, and source {} has two synapses to one target"),
                           pre);
    }
    if (synapses->identities)
        append_assign(builder, block, build_load(builder, synapses->identities, slot),
                      build_variable(builder, builtins->identity));
    if (synapses->ranks)
        append_assign(builder, block, build_load(builder, synapses->ranks, slot),
                      build_variable(builder, builtins->rank));
}

void populate_slots(Synapses *synapses) {
    Builder *builder = synapses->builder;
    Block body = {0}, code = {0};
    mark_pair(synapses, &body);
    initialise_slot(synapses, &body, NULL);
    if (body.count == 0)
        return;
    append_declare(builder, &code, synapses->builtins->setting_step, build_int(builder, 0));
    if (is_packed(synapses) && !synapses->mask) {
        append_block(builder, open_slot(synapses, &code, element_number(synapses->lowering)), body);
        add_setup_task(&synapses->hoister, SNN_KERNEL_POPULATE, synapses->slot_count, code);
        return;
    }
    Generator generator = generate_synapses(synapses, body);
    append_block(builder, &code, generator.code);
    add_generator(&synapses->hoister, SNN_KERNEL_POPULATE, (Generator){generator.piece_count, code});
}

/* ---- The hash, to which a value adds a term that its storage does not affect ---- */

static void hash_cells(Synapses *synapses, Block *block, Array *array, Expression *total) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const char *name = arena_format(builder->arena, "%s.%s", synapses->projection->name, array->name);
    Expression *value =
        load_cell(lowering, synapses->hoister.owner, array, build_variable(builder, lowering->cursor.index));
    Expression *term = build_call(builder, TYPE_INT, "snn_hash_cell",
                                  OPERANDS(build_whole(builder, TYPE_KEY, (int64_t)hash_bytes(name, strlen(name))),
                                           build_variable(builder, synapses->builtins->identity),
                                           build_variable(builder, lowering->cursor.instance),
                                           build_convert(builder, TYPE_DOUBLE, value)));
    append_assign(builder, block, total, build_add(builder, total, term));
}

void hash_slots(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    const MemberList *members = &synapses->projection->members;
    ArrayList arrays = {0};
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->state->grain != GRAIN_GLOBAL)
            LIST_PUSH(builder->arena, &arrays, members->items[i]->state);
    if (arrays.count == 0 && !synapses->is_rewired)
        return;
    Block code = {0}, *slot = open_slot(synapses, &code, element_number(lowering));
    Expression *pair = join_halves(builder, build_variable(builder, lowering->cursor.pre),
                                   build_variable(builder, lowering->cursor.post));
    if (is_split_by_instance(lowering))
        pair = build_select(builder, is_first_rank(builder), pair, build_int(builder, 0));
    else if (synapses->layout == LAYOUT_KERNEL)
        slot = append_if(builder, slot, is_first_rank(builder));
    Expression *total = append_temporary(builder, slot, "total", pair);
    Block *instance = for_instances(lowering, slot);
    for (size_t i = 0; i < arrays.count; i++)
        hash_cells(synapses, instance, arrays.items[i], total);
    if (synapses->updated)
        hash_cells(synapses, instance, synapses->updated, total);
    append_evaluate(builder, slot,
                    build_effect(builder, TYPE_BOOL, "snn_add_to_count", false,
                                 OPERANDS(build_address(builder, lowering->plan->hash), total)));
    add_setup_task(&synapses->hoister, SNN_KERNEL_HASH, synapses->slot_count, code);
}
