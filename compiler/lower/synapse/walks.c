/* How code finds the stored synapses of one neuron, and the rows and orderings that sparse storage keeps for that. */
#include "compiler/lower/cells.h"

/* ---- Orderings ---- */

static Expression *count_keys(const Synapses *synapses, Side side, bool is_delayed) {
    Expression *size = build_int(synapses->builder, slice_at(synapses->projection, side)->size);
    return is_delayed ? build_multiply(synapses->builder, size, count_delays(synapses, side)) : size;
}

static Ordering *ordering_for(Synapses *synapses, Side side, bool is_delayed) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Ordering *ordering = &synapses->orderings[side - SIDE_PRE][is_delayed];
    if (ordering->keys)
        return ordering;
    Expression *keys = count_keys(synapses, side, is_delayed);
    append_requirement(
        lowering, &synapses->size,
        build_less(builder, build_max(builder, keys, synapses->slot_count), build_int(builder, UINT32_MAX)),
        new_site(lowering, synapses->projection->span,
                 "there are over 2^32 synapses, or pairs of a neuron and a delay, to keep in order"),
        NULL);
    ordering->keys = new_cells(lowering, synapses->hoister.owner, "keys", TYPE_WORD, SCOPE_SHARED);
    ordering->entries = new_cells(lowering, synapses->hoister.owner, "ordered", TYPE_INT, SCOPE_SHARED);
    ordering->starts =
        new_sized(lowering, "starts", TYPE_INT,
                  size_scalar(synapses, "start_count", build_add(builder, keys, build_int(builder, 1))), 1);
    if (is_delayed) {
        ordering->shortest = size_scalar(synapses, "shortest_delay", shortest_delay(synapses, side));
        ordering->delay_count = size_scalar(synapses, "delay_count", count_delays(synapses, side));
    }
    SnnIndexDescription description = {.keys = array_id(lowering, ordering->keys)};
    description.entries = array_id(lowering, ordering->entries);
    description.starts = array_id(lowering, ordering->starts);
    LIST_PUSH(builder->arena, &lowering->plan->orderings, description);
    return ordering;
}

static Expression *key_of(Builder *builder, const Ordering *ordering, Expression *position, Expression *delay) {
    if (!delay)
        return position;
    return build_subtract(builder, build_add(builder, build_multiply(builder, position, ordering->delay_count), delay),
                          ordering->shortest);
}

/* ---- Walks ---- */

static bool is_grid(const Synapses *synapses) {
    return synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_BITMASK ||
           (synapses->layout != LAYOUT_SPARSE && synapses->projection->rule.kind == RULE_ALL);
}

static Block *walk_segment(Builder *builder, Block *block, Array *starts, Expression *key, Traversal traversal,
                           Expression **counter) {
    Variable *variable = new_counter(builder, "entry");
    *counter = build_variable(builder, variable);
    return append_lane_loop(builder, block, variable, build_load(builder, starts, key),
                            build_load(builder, starts, build_add(builder, key, build_int(builder, 1))), traversal);
}

static void prefetch_cells(const Synapses *synapses, Block *block, const Ordering *ordering, Expression *entry,
                           Array *cells) {
    Builder *builder = synapses->builder;
    if (!cells || cells->kind != ARRAY_SIZED || cells->scope == SCOPE_GLOBAL)
        return;
    Expression *zero = build_int(builder, 0);
    Expression *first = cells->scope == SCOPE_EACH ? in_instance(synapses->lowering, synapses->slot_count, zero) : zero;
    append_call(builder, block, "SNN_PREFETCH_CELL", false,
                OPERANDS(build_address(builder, cells), first, build_address(builder, ordering->entries), entry,
                         synapses->slot_count));
}

static Block *walk_sparse(Synapses *synapses, Block *block, Traversal traversal) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *entry;
    if (traversal.side == SIDE_PRE && !traversal.delay) {
        if (!synapses->targets) {
            synapses->targets = new_cells(lowering, synapses->hoister.owner, "targets", TYPE_WORD, SCOPE_SHARED);
            synapses->row_starts =
                new_sized(lowering, "row_starts", TYPE_INT, build_int(builder, synapses->projection->pre.size + 1), 1);
        }
        block = walk_segment(builder, block, synapses->row_starts, traversal.position, traversal, &entry);
        enter_synapse(
            synapses, block,
            (SynapseReference){entry, traversal.position,
                               build_convert(builder, TYPE_INT, build_load(builder, synapses->targets, entry))});
        return block;
    }
    const Ordering *ordering = ordering_for(synapses, traversal.side, traversal.delay);
    block = walk_segment(builder, block, ordering->starts,
                         key_of(builder, ordering, traversal.position, traversal.delay), traversal, &entry);
    MemberList members = synapses->projection->members;
    bool is_column = traversal.side == SIDE_POST && (!traversal.leaves_instances || lowering->model->batch == 1);
    for (size_t i = 0; is_column && i < members.count; i++)
        prefetch_cells(synapses, block, ordering, entry, members.items[i]->state);
    if (is_column)
        prefetch_cells(synapses, block, ordering, entry, synapses->updated);
    entry = append_temporary(builder, block, "ordered", build_load(builder, ordering->entries, entry));
    Expression *slot = low_half(builder, entry), *other = high_half(builder, entry);
    enter_synapse(synapses, block,
                  traversal.side == SIDE_PRE ? (SynapseReference){slot, traversal.position, other}
                                             : (SynapseReference){slot, other, traversal.position});
    return block;
}

static Block *walk_set_bits(Synapses *synapses, Block *block, Traversal traversal) {
    Builder *builder = synapses->builder;
    Variable *number = new_counter(builder, "word"), *turn = new_counter(builder, "turn");
    Expression *words = build_int(builder, words_in_row(synapses)), *zero = build_int(builder, 0);
    block = append_lane_loop(builder, block, number, zero, words, traversal);
    Expression *index =
        build_add(builder, build_multiply(builder, traversal.position, words), build_variable(builder, number));
    Expression *bits = append_temporary(builder, block, "bits", build_load(builder, synapses->mask, index));
    block = append_for(builder, block, turn, zero, build_call(builder, TYPE_INT, "snn_count_bits", OPERANDS(bits)));
    Expression *first = build_multiply(builder, build_variable(builder, number), build_int(builder, 32));
    enter_synapse(
        synapses, block,
        synapse_in_grid(synapses, traversal.position,
                        build_add(builder, first, build_call(builder, TYPE_INT, "snn_lowest_bit", OPERANDS(bits)))));
    append_assign(builder, block, bits, build_call(builder, TYPE_WORD, "snn_drop_lowest_bit", OPERANDS(bits)));
    return block;
}

static Block *walk_grid(Synapses *synapses, Block *block, Traversal traversal) {
    Builder *builder = synapses->builder;
    Variable *counter = new_counter(builder, "other");
    Expression *other = build_variable(builder, counter);
    block = traversal.side == SIDE_PRE
                ? append_lane_loop(builder, block, counter, first_own_target(synapses), end_of_own_targets(synapses),
                                   traversal)
                : append_lane_loop(builder, block, counter, build_int(builder, 0),
                                   build_int(builder, synapses->projection->pre.size), traversal);
    return enter_if_in_use(synapses, block,
                           traversal.side == SIDE_PRE ? synapse_in_grid(synapses, traversal.position, other)
                                                      : synapse_in_grid(synapses, other, traversal.position));
}

/* Only rows can be drawn again, so a column is picked out of all of them. */
static void walk_procedurally(Synapses *synapses, Block *block, Traversal traversal, Block body) {
    Builder *builder = synapses->builder;
    Block synapse = {0}, *inner = &synapse;
    Traversal row = traversal;
    if (traversal.side == SIDE_POST) {
        Variable *source = new_counter(builder, "source");
        block = append_lane_loop(builder, block, source, build_int(builder, 0),
                                 build_int(builder, synapses->projection->pre.size), traversal);
        row = (Traversal){.side = SIDE_PRE, .position = build_variable(builder, source)};
        inner =
            append_if(builder, inner,
                      build_equal(builder, build_variable(builder, synapses->builtins->post_id), traversal.position));
    }
    declare_cursor(synapses, inner, NULL);
    append_block(builder, if_own_synapse(synapses, inner), body);
    traverse_by_rule(synapses->lowering, synapses->projection, block, row, synapse);
}

void traverse_synapses(Synapses *synapses, Block *block, Traversal traversal, Block body) {
    if (synapses->layout == LAYOUT_SPARSE) {
        block = walk_sparse(synapses, block, traversal);
    } else if (synapses->layout == LAYOUT_KERNEL) {
        SynapseReference reference;
        block = traverse_convolution(synapses->builder, &synapses->projection->rule.convolution, block, traversal,
                                     &reference);
        if (bars_autapses(synapses->projection))
            block = append_if(synapses->builder, block,
                              is_no_autapse(synapses->builder, synapses->projection, reference.pre, reference.post));
        enter_synapse(synapses, block, reference);
    } else if (synapses->layout == LAYOUT_BITMASK && traversal.side == SIDE_PRE) {
        block = walk_set_bits(synapses, block, traversal);
    } else if (is_grid(synapses)) {
        block = walk_grid(synapses, block, traversal);
    } else {
        walk_procedurally(synapses, block, traversal, body);
        return;
    }
    append_block(synapses->builder, traversal.leaves_ranks ? block : if_own_synapse(synapses, block), body);
}

Expression *count_lanes(const Synapses *synapses, Side side) {
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    const Convolution *convolution = &projection->rule.convolution;
    if (synapses->layout == LAYOUT_SPARSE)
        return build_floor_divide(builder, synapses->slot_count, build_int(builder, slice_at(projection, side)->size));
    if (synapses->layout == LAYOUT_KERNEL)
        return build_int(builder, lanes_of_convolution(convolution, side));
    if (synapses->layout == LAYOUT_BITMASK && side == SIDE_PRE)
        return build_int(builder, words_in_row(synapses));
    if (is_grid(synapses) || side == SIDE_POST)
        return build_int(builder, slice_at(projection, other_side(side))->size);
    return lanes_of_rule(synapses->lowering, projection);
}

/* ---- Filling in rows and orderings ---- */

static void write_keys(const Synapses *synapses, Block *block, Side side, bool is_delayed) {
    Builder *builder = synapses->builder;
    const Cursor *cursor = &synapses->lowering->cursor;
    const Ordering *ordering = &synapses->orderings[side - SIDE_PRE][is_delayed];
    if (!ordering->keys)
        return;
    Expression *slot = build_variable(builder, cursor->index);
    Expression *own = build_variable(builder, side == SIDE_PRE ? cursor->pre : cursor->post);
    Expression *other = build_variable(builder, side == SIDE_PRE ? cursor->post : cursor->pre);
    Expression *key = key_of(builder, ordering, own, is_delayed ? delay_at(synapses->projection, side) : NULL);
    append_assign(builder, block, build_load(builder, ordering->keys, slot), build_convert(builder, TYPE_WORD, key));
    append_assign(builder, block, build_load(builder, ordering->entries, slot), join_halves(builder, other, slot));
}

void arrange_storage(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Block slots = {0}, writes = {0}, rows = {0};
    for (Side side = SIDE_PRE; side <= SIDE_POST; side++)
        for (int is_delayed = 0; is_delayed < 2; is_delayed++)
            write_keys(synapses, &writes, side, is_delayed);
    if (synapses->targets) {
        append_assign(builder, &writes, build_load(builder, synapses->targets, element_number(lowering)),
                      build_convert(builder, TYPE_WORD, build_variable(builder, lowering->cursor.post)));
        Expression *first = join_halves(builder, element_number(lowering), build_int(builder, 0));
        append_assign(builder, &rows, build_load(builder, synapses->row_starts, element_number(lowering)),
                      build_call(builder, TYPE_INT, "snn_find_pair",
                                 OPERANDS(build_address(builder, synapses->list.sorted), synapses->slot_count, first)));
        add_setup_task(&synapses->hoister, SNN_KERNEL_ARRANGE, build_int(builder, synapses->row_starts->length), rows);
    }
    if (writes.count > 0)
        append_block(builder, open_any_slot(synapses, &slots, element_number(lowering)), writes);
    add_setup_task(&synapses->hoister, SNN_KERNEL_ARRANGE, synapses->slot_count, slots);
}
