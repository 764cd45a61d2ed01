/* Where synapses that are not in the wiring are kept, and how code finds those of one neuron.
 *
 * A synapse's cells are at its slot. In sparse storage that is its rank. In a grid, dense or bitmask, it is its pair,
 * and a mask tells which pairs are connected. In a convolution it is its element of the kernel. */
#include "compiler/lower/cells.h"

static bool is_grid(const Synapses *synapses) {
    return synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_BITMASK ||
           (synapses->layout != LAYOUT_SPARSE && synapses->projection->rule.kind == RULE_ALL);
}

bool is_packed(const Synapses *synapses) {
    return synapses->layout == LAYOUT_SPARSE || synapses->projection->shape.count > 0;
}

static int64_t words_in_row(const Synapses *synapses) { return (synapses->projection->post.size + 31) / 32; }

static void start_grid(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    const Projection *projection = synapses->projection;
    if (synapses->layout == LAYOUT_BITMASK || projection->rule.kind != RULE_ALL)
        synapses->mask = new_sized(lowering, "mask", TYPE_WORD, build_int(synapses->builder, projection->pre.size),
                                   words_in_row(synapses));
    if (synapses->layout == LAYOUT_DENSE && !is_identified_by_pair(projection))
        synapses->identities = new_cells(lowering, synapses->hoister.owner, "identities", TYPE_INT, GRAIN_SHARED);
    if (synapses->layout == LAYOUT_DENSE && projection->needs_order)
        synapses->ranks = new_cells(lowering, synapses->hoister.owner, "ranks", TYPE_INT, GRAIN_SHARED);
}

static void refuse_stored_values(Synapses *synapses) {
    const Projection *projection = synapses->projection;
    const Builtins *builtins = synapses->builtins;
    Mentions mentions = mentions_of_synapses(synapses);
    if (!is_identified_by_pair(projection) &&
        (is_mentioned(&mentions, builtins->identity) || is_mentioned(&mentions, builtins->ordinal))) {
        report_error(synapses->lowering->diagnostics, projection->storage_span,
                     "bitmask storage cannot hold '%s': with this rule, its draws and arrays would have to be stored",
                     projection->name);
        add_hint(synapses->lowering->diagnostics, "use sparse or dense storage, or leave the choice to the compiler");
    }
}

void start_storage(Synapses *synapses) {
    const Projection *projection = synapses->projection;
    int64_t count = projection->shape.count > 0 ? 1 : projection->pre.size * projection->post.size;
    for (size_t axis = 0; axis < projection->shape.count; axis++)
        count *= projection->shape.items[axis];
    synapses->slot_count = synapses->layout == LAYOUT_SPARSE ? build_scalar(synapses->builder, synapses->list.room)
                                                             : build_int(synapses->builder, count);
    if (synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_BITMASK)
        start_grid(synapses);
    if (synapses->layout == LAYOUT_BITMASK)
        refuse_stored_values(synapses);
    if (synapses->layout == LAYOUT_SPARSE || synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_KERNEL)
        synapses->hoister.keeping = KEEP_IN_SLOTS;
}

/* ---- Seats ---- */

static Expression *half_of(Builder *builder, const char *function, Expression *pair) {
    return build_call(builder, TYPE_INT, function, OPERANDS(pair));
}

static Expression *load_listed(const Synapses *synapses, Expression *slot, int64_t member) {
    Builder *builder = synapses->builder;
    return build_load(builder, synapses->list.sorted,
                      build_add(builder, build_add(builder, slot, slot), build_int(builder, member)));
}

Seat seat_of_slot(const Synapses *synapses, Expression *slot) {
    Builder *builder = synapses->builder;
    if (synapses->layout == LAYOUT_KERNEL)
        return seat_in_convolution(builder, &synapses->projection->rule.convolution, slot);
    if (synapses->layout == LAYOUT_SPARSE) {
        Expression *pair = load_listed(synapses, slot, 0);
        return (Seat){slot, half_of(builder, "snn_high_half", pair), half_of(builder, "snn_low_half", pair)};
    }
    Expression *width = build_int(builder, synapses->projection->post.size);
    return (Seat){slot, build_quotient(builder, slot, width), build_remainder(builder, slot, width)};
}

static Seat seat_in_grid(const Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    return (Seat){
        build_add(builder, build_multiply(builder, pre, build_int(builder, synapses->projection->post.size)), post),
        pre, post};
}

Expression *bit_of(const Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    return build_add(builder, build_multiply(builder, pre, build_int(builder, 32 * words_in_row(synapses))), post);
}

static Expression *is_in_use(const Synapses *synapses, Seat seat) {
    Builder *builder = synapses->builder;
    if (synapses->mask)
        return build_call(builder, TYPE_BOOL, "snn_has_bit",
                          OPERANDS(build_address(builder, synapses->mask), bit_of(synapses, seat.pre, seat.post)));
    return is_packed(synapses) ? build_bool(builder, true)
                               : is_no_autapse(builder, synapses->projection, seat.pre, seat.post);
}

Seat seat_of_pair(Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    Seat seat = seat_in_grid(synapses, pre, post);
    if (synapses->layout == LAYOUT_SPARSE)
        seat.slot = build_call(builder, TYPE_INT, "snn_find_synapse",
                               OPERANDS(build_address(builder, synapses->list.sorted), synapses->slot_count,
                                        join_halves(builder, pre, post)));
    else
        seat.slot = build_select(builder, is_in_use(synapses, seat), seat.slot, build_int(builder, -1));
    return seat;
}

static Expression *identity_at(const Synapses *synapses, Seat seat) {
    if (synapses->layout == LAYOUT_KERNEL)
        return seat.slot;
    if (synapses->identities)
        return build_load(synapses->builder, synapses->identities, seat.slot);
    bool is_listed =
        synapses->layout == LAYOUT_SPARSE && (synapses->is_rewired || !is_identified_by_pair(synapses->projection));
    return is_listed ? load_listed(synapses, seat.slot, 1) : join_halves(synapses->builder, seat.pre, seat.post);
}

Expression *builtin_at(const Synapses *synapses, const Variable *builtin, Seat seat) {
    const Builtins *builtins = synapses->builtins;
    Array *ranks = synapses->ranks;
    if (builtin == synapses->first_rank)
        return builtin ? build_load(synapses->builder, synapses->origins, seat.slot) : NULL;
    if (builtin == builtins->pre_id || builtin == builtins->post_id)
        return builtin == builtins->pre_id ? seat.pre : seat.post;
    if (builtin == builtins->identity || (builtin == builtins->ordinal && synapses->projection->rule.kind == RULE_LIST))
        return identity_at(synapses, seat);
    if (builtin == builtins->rank)
        return ranks ? build_load(synapses->builder, ranks, seat.slot) : is_packed(synapses) ? seat.slot : NULL;
    if (builtin == builtins->synapse_count && synapses->projection->shape.count > 0)
        return synapses->slot_count;
    return builtin == builtins->synapse_count && synapses->list.room
               ? build_scalar(synapses->builder, synapses->list.room)
               : NULL;
}

static Seat declare_seat(const Synapses *synapses, Block *block, Seat seat) {
    Builder *builder = synapses->builder;
    const Cursor *cursor = &synapses->lowering->cursor;
    append_declare(builder, block, cursor->pre, seat.pre);
    append_declare(builder, block, cursor->post, seat.post);
    append_declare(builder, block, cursor->index, seat.slot);
    return (Seat){build_variable(builder, cursor->index), build_variable(builder, cursor->pre),
                  build_variable(builder, cursor->post)};
}

void enter_seat(const Synapses *synapses, Block *block, Seat seat) {
    const Builtins *builtins = synapses->builtins;
    Variable *const all[] = {builtins->pre_id, builtins->post_id,       builtins->identity,  builtins->ordinal,
                             builtins->rank,   builtins->synapse_count, synapses->first_rank};
    seat = declare_seat(synapses, block, seat);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        Expression *value = builtin_at(synapses, all[i], seat);
        if (value)
            append_declare(synapses->builder, block, all[i], value);
    }
}

void declare_cursor(const Synapses *synapses, Block *block, Expression *rank) {
    Builder *builder = synapses->builder;
    Seat seat = seat_in_grid(synapses, build_variable(builder, synapses->builtins->pre_id),
                             build_variable(builder, synapses->builtins->post_id));
    if (synapses->layout == LAYOUT_KERNEL)
        seat.slot = build_variable(builder, synapses->builtins->identity);
    else if (synapses->layout == LAYOUT_SPARSE && rank)
        seat.slot = rank;
    declare_seat(synapses, block, seat);
}

static Block *enter_if_in_use(const Synapses *synapses, Block *block, Seat seat) {
    Expression *is_used = is_in_use(synapses, seat);
    if (is_used->kind != EXPRESSION_LITERAL)
        block = append_if(synapses->builder, block, is_used);
    enter_seat(synapses, block, seat);
    return block;
}

static Block *open_any_slot(Synapses *synapses, Block *block, Expression *slot) {
    return enter_if_in_use(synapses, block,
                           seat_of_slot(synapses, append_temporary(synapses->builder, block, "slot", slot)));
}

Block *open_slot(Synapses *synapses, Block *block, Expression *slot) {
    block = open_any_slot(synapses, block, slot);
    return synapses->layout == LAYOUT_KERNEL ? block : if_own_synapse(synapses, block);
}

Block *open_pair_in_grid(const Synapses *synapses, Block *block, Expression *pre, Expression *post) {
    return if_own_synapse(synapses, enter_if_in_use(synapses, block, seat_in_grid(synapses, pre, post)));
}

/* ---- Walks ---- */

Expression *shortest_delay(const Synapses *synapses, Side side) {
    Builder *builder = synapses->builder;
    const DelayRange *range = &synapses->delays[side - SIDE_PRE];
    return build_call(builder, TYPE_INT, "snn_min_i64",
                      OPERANDS(build_subtract(builder, build_int(builder, SNN_NO_DELAY),
                                              build_scalar(builder, range->shortest_complement)),
                               build_scalar(builder, range->longest)));
}

Expression *count_delays(const Synapses *synapses, Side side) {
    Builder *builder = synapses->builder;
    Expression *longest = build_scalar(builder, synapses->delays[side - SIDE_PRE].longest);
    return build_add(builder, build_subtract(builder, longest, shortest_delay(synapses, side)), build_int(builder, 1));
}

Expression *complement_delay(Builder *builder, Expression *delay) {
    return build_subtract(builder, build_int(builder, SNN_NO_DELAY), delay);
}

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
    append_requirement(lowering, &synapses->size,
                       build_less(builder, build_binary(builder, OPERATION_MAX, keys, synapses->slot_count),
                                  build_int(builder, UINT32_MAX)),
                       new_site(lowering, synapses->projection->span,
                                "there are over 2^32 synapses, or pairs of a neuron and a delay, to keep in order"),
                       NULL);
    ordering->keys = new_cells(lowering, synapses->hoister.owner, "keys", TYPE_WORD, GRAIN_SHARED);
    ordering->entries = new_cells(lowering, synapses->hoister.owner, "ordered", TYPE_INT, GRAIN_SHARED);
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

static Block *walk_segment(Builder *builder, Block *block, Array *starts, Expression *key, Walk walk,
                           Expression **counter) {
    Variable *variable = new_counter(builder, "entry");
    *counter = build_variable(builder, variable);
    return append_share(builder, block, variable, build_load(builder, starts, key),
                        build_load(builder, starts, build_add(builder, key, build_int(builder, 1))), walk);
}

static void prefetch_cells(const Synapses *synapses, Block *block, const Ordering *ordering, Expression *entry,
                           Array *cells) {
    Builder *builder = synapses->builder;
    if (!cells || cells->kind != ARRAY_SIZED || cells->grain == GRAIN_GLOBAL)
        return;
    Expression *zero = build_int(builder, 0);
    Expression *first = cells->grain == GRAIN_EACH ? in_instance(synapses->lowering, synapses->slot_count, zero) : zero;
    append_evaluate(builder, block,
                    build_effect(builder, TYPE_BOOL, "SNN_PREFETCH_CELL", false,
                                 OPERANDS(build_address(builder, cells), first,
                                          build_address(builder, ordering->entries), entry, synapses->slot_count)));
}

static Block *walk_sparse(Synapses *synapses, Block *block, Walk walk) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Expression *entry;
    if (walk.side == SIDE_PRE && !walk.delay) {
        if (!synapses->targets) {
            synapses->targets = new_cells(lowering, synapses->hoister.owner, "targets", TYPE_WORD, GRAIN_SHARED);
            synapses->row_starts =
                new_sized(lowering, "row_starts", TYPE_INT, build_int(builder, synapses->projection->pre.size + 1), 1);
        }
        block = walk_segment(builder, block, synapses->row_starts, walk.position, walk, &entry);
        enter_seat(synapses, block,
                   (Seat){entry, walk.position,
                          build_convert(builder, TYPE_INT, build_load(builder, synapses->targets, entry))});
        return block;
    }
    const Ordering *ordering = ordering_for(synapses, walk.side, walk.delay);
    block = walk_segment(builder, block, ordering->starts, key_of(builder, ordering, walk.position, walk.delay), walk,
                         &entry);
    MemberList members = synapses->projection->members;
    bool is_column = walk.side == SIDE_POST && (!walk.leaves_instances || lowering->model->batch == 1);
    for (size_t i = 0; is_column && i < members.count; i++)
        prefetch_cells(synapses, block, ordering, entry, members.items[i]->state);
    if (is_column)
        prefetch_cells(synapses, block, ordering, entry, synapses->updated);
    entry = append_temporary(builder, block, "ordered", build_load(builder, ordering->entries, entry));
    Expression *slot = half_of(builder, "snn_low_half", entry), *other = half_of(builder, "snn_high_half", entry);
    enter_seat(synapses, block,
               walk.side == SIDE_PRE ? (Seat){slot, walk.position, other} : (Seat){slot, other, walk.position});
    return block;
}

static Block *walk_set_bits(Synapses *synapses, Block *block, Walk walk) {
    Builder *builder = synapses->builder;
    Variable *number = new_counter(builder, "word"), *turn = new_counter(builder, "turn");
    Expression *words = build_int(builder, words_in_row(synapses)), *zero = build_int(builder, 0);
    block = append_share(builder, block, number, zero, words, walk);
    Expression *index =
        build_add(builder, build_multiply(builder, walk.position, words), build_variable(builder, number));
    Expression *bits = append_temporary(builder, block, "bits", build_load(builder, synapses->mask, index));
    block = append_for(builder, block, turn, zero, build_call(builder, TYPE_INT, "snn_count_bits", OPERANDS(bits)));
    Expression *first = build_multiply(builder, build_variable(builder, number), build_int(builder, 32));
    enter_seat(
        synapses, block,
        seat_in_grid(synapses, walk.position,
                     build_add(builder, first, build_call(builder, TYPE_INT, "snn_lowest_bit", OPERANDS(bits)))));
    append_assign(builder, block, bits, build_call(builder, TYPE_WORD, "snn_drop_lowest_bit", OPERANDS(bits)));
    return block;
}

static Block *walk_grid(Synapses *synapses, Block *block, Walk walk) {
    Builder *builder = synapses->builder;
    Variable *counter = new_counter(builder, "other");
    Expression *other = build_variable(builder, counter);
    block = walk.side == SIDE_PRE
                ? append_share(builder, block, counter, first_own_target(synapses), end_of_own_targets(synapses), walk)
                : append_share(builder, block, counter, build_int(builder, 0),
                               build_int(builder, synapses->projection->pre.size), walk);
    return enter_if_in_use(synapses, block,
                           walk.side == SIDE_PRE ? seat_in_grid(synapses, walk.position, other)
                                                 : seat_in_grid(synapses, other, walk.position));
}

/* Only rows can be drawn again, so a column is picked out of all of them. */
static void walk_procedurally(Synapses *synapses, Block *block, Walk walk, Block body) {
    Builder *builder = synapses->builder;
    Block synapse = {0}, *inner = &synapse;
    Walk row = walk;
    if (walk.side == SIDE_POST) {
        Variable *source = new_counter(builder, "source");
        block = append_share(builder, block, source, build_int(builder, 0),
                             build_int(builder, synapses->projection->pre.size), walk);
        row = (Walk){.side = SIDE_PRE, .position = build_variable(builder, source)};
        inner = append_if(builder, inner,
                          build_binary(builder, OPERATION_EQUAL, build_variable(builder, synapses->builtins->post_id),
                                       walk.position));
    }
    declare_cursor(synapses, inner, NULL);
    append_block(builder, if_own_synapse(synapses, inner), body);
    walk_by_rule(synapses->lowering, synapses->projection, block, row, synapse);
}

void walk_synapses(Synapses *synapses, Block *block, Walk walk, Block body) {
    if (synapses->layout == LAYOUT_SPARSE) {
        block = walk_sparse(synapses, block, walk);
    } else if (synapses->layout == LAYOUT_KERNEL) {
        Seat seat;
        block = walk_convolution(synapses->builder, &synapses->projection->rule.convolution, block, walk, &seat);
        if (bars_autapses(synapses->projection))
            block = append_if(synapses->builder, block,
                              is_no_autapse(synapses->builder, synapses->projection, seat.pre, seat.post));
        enter_seat(synapses, block, seat);
    } else if (synapses->layout == LAYOUT_BITMASK && walk.side == SIDE_PRE) {
        block = walk_set_bits(synapses, block, walk);
    } else if (is_grid(synapses)) {
        block = walk_grid(synapses, block, walk);
    } else {
        walk_procedurally(synapses, block, walk, body);
        return;
    }
    append_block(synapses->builder, walk.leaves_ranks ? block : if_own_synapse(synapses, block), body);
}

Expression *lanes_of_walk(const Synapses *synapses, Side side) {
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    const Convolution *convolution = &projection->rule.convolution;
    if (synapses->layout == LAYOUT_SPARSE)
        return build_binary(builder, OPERATION_FLOOR_DIVIDE, synapses->slot_count,
                            build_int(builder, slice_at(projection, side)->size));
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
