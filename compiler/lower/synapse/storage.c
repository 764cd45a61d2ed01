/* Where synapses that are not in the wiring are kept.
 *
 * A synapse's cells are at its slot. In sparse storage that is its rank. In a grid, dense or bitmask, it is its pair,
 * and a mask tells which pairs are connected. In a convolution it is its element of the kernel. */
#include "compiler/lower/cells.h"

bool is_packed(const Synapses *synapses) {
    return synapses->layout == LAYOUT_SPARSE || synapses->projection->shape.count > 0;
}

int64_t words_in_row(const Synapses *synapses) { return (synapses->projection->post.size + 31) / 32; }

static void start_grid(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    const Projection *projection = synapses->projection;
    if (synapses->layout == LAYOUT_BITMASK || projection->rule.kind != RULE_ALL)
        synapses->mask = new_sized(lowering, "mask", TYPE_WORD, build_int(synapses->builder, projection->pre.size),
                                   words_in_row(synapses));
    if (synapses->layout == LAYOUT_DENSE && !is_identified_by_pair(projection))
        synapses->identities = new_cells(lowering, synapses->hoister.owner, "identities", TYPE_INT, SCOPE_SHARED);
    if (synapses->layout == LAYOUT_DENSE && projection->needs_order)
        synapses->ranks = new_cells(lowering, synapses->hoister.owner, "ranks", TYPE_INT, SCOPE_SHARED);
}

static void refuse_stored_values(Synapses *synapses) {
    const Projection *projection = synapses->projection;
    const Builtins *builtins = synapses->builtins;
    Uses uses = uses_of_synapses(synapses);
    if (!is_identified_by_pair(projection) &&
        (is_used(&uses, builtins->identity) || is_used(&uses, builtins->ordinal))) {
        report_error(synapses->lowering->diagnostics, projection->storage_span,
                     "bitmask storage cannot hold '%s': with this rule, its draws and arrays would have to be stored",
                     projection->name);
        add_hint(synapses->lowering->diagnostics, "use sparse or dense storage, or leave the choice to the compiler");
    }
}

void start_storage(Synapses *synapses) {
    const Projection *projection = synapses->projection;
    int64_t count = projection->shape.count > 0 ? count_shaped(synapses->hoister.owner)
                                                : projection->pre.size * projection->post.size;
    synapses->slot_count = synapses->layout == LAYOUT_SPARSE ? build_scalar(synapses->builder, synapses->list.room)
                                                             : build_int(synapses->builder, count);
    if (synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_BITMASK)
        start_grid(synapses);
    if (synapses->layout == LAYOUT_BITMASK)
        refuse_stored_values(synapses);
    if (synapses->layout == LAYOUT_SPARSE || synapses->layout == LAYOUT_DENSE || synapses->layout == LAYOUT_KERNEL)
        synapses->hoister.materialisation = MATERIALISE_IN_SLOTS;
}

/* ---- Seats ---- */

static Expression *load_listed(const Synapses *synapses, Expression *slot, int64_t member) {
    Builder *builder = synapses->builder;
    return build_load(builder, synapses->list.sorted,
                      build_add(builder, build_add(builder, slot, slot), build_int(builder, member)));
}

SynapseReference synapse_at_cursor(const Lowering *lowering) {
    const Cursor *cursor = &lowering->cursor;
    return (SynapseReference){read_builtin(lowering, cursor->index), read_builtin(lowering, cursor->pre),
                              read_builtin(lowering, cursor->post)};
}

SynapseReference synapse_of_slot(const Synapses *synapses, Expression *slot) {
    Builder *builder = synapses->builder;
    if (synapses->layout == LAYOUT_KERNEL)
        return synapse_in_convolution(builder, &synapses->projection->rule.convolution, slot);
    if (synapses->layout == LAYOUT_SPARSE) {
        Expression *pair = load_listed(synapses, slot, 0);
        return (SynapseReference){slot, high_half(builder, pair), low_half(builder, pair)};
    }
    Expression *width = build_int(builder, synapses->projection->post.size);
    return (SynapseReference){slot, build_quotient(builder, slot, width), build_remainder(builder, slot, width)};
}

SynapseReference synapse_in_grid(const Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    return (SynapseReference){
        build_add(builder, build_multiply(builder, pre, build_int(builder, synapses->projection->post.size)), post),
        pre, post};
}

Expression *bit_of(const Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    return build_add(builder, build_multiply(builder, pre, build_int(builder, 32 * words_in_row(synapses))), post);
}

static Expression *is_in_use(const Synapses *synapses, SynapseReference reference) {
    Builder *builder = synapses->builder;
    if (synapses->mask)
        return build_call(
            builder, TYPE_BOOL, "snn_has_bit",
            OPERANDS(build_address(builder, synapses->mask), bit_of(synapses, reference.pre, reference.post)));
    return is_packed(synapses) ? build_bool(builder, true)
                               : is_no_autapse(builder, synapses->projection, reference.pre, reference.post);
}

SynapseReference synapse_of_pair(Synapses *synapses, Expression *pre, Expression *post) {
    Builder *builder = synapses->builder;
    SynapseReference reference = synapse_in_grid(synapses, pre, post);
    if (synapses->layout == LAYOUT_SPARSE)
        reference.slot = build_call(builder, TYPE_INT, "snn_find_synapse",
                                    OPERANDS(build_address(builder, synapses->list.sorted), synapses->slot_count,
                                             join_halves(builder, pre, post)));
    else
        reference.slot = build_select(builder, is_in_use(synapses, reference), reference.slot, build_int(builder, -1));
    return reference;
}

static Expression *identity_at(const Synapses *synapses, SynapseReference reference) {
    if (synapses->layout == LAYOUT_KERNEL)
        return reference.slot;
    if (synapses->identities)
        return build_load(synapses->builder, synapses->identities, reference.slot);
    bool is_listed =
        synapses->layout == LAYOUT_SPARSE && (synapses->is_rewired || !is_identified_by_pair(synapses->projection));
    return is_listed ? load_listed(synapses, reference.slot, 1)
                     : join_halves(synapses->builder, reference.pre, reference.post);
}

Expression *builtin_at(const Synapses *synapses, const Variable *builtin, SynapseReference reference) {
    const Builtins *builtins = synapses->builtins;
    Array *ranks = synapses->ranks;
    if (builtin == synapses->first_rank)
        return builtin ? build_load(synapses->builder, synapses->origins, reference.slot) : NULL;
    if (builtin == builtins->pre_id || builtin == builtins->post_id)
        return builtin == builtins->pre_id ? reference.pre : reference.post;
    if (builtin == builtins->identity || (builtin == builtins->ordinal && synapses->projection->rule.kind == RULE_LIST))
        return identity_at(synapses, reference);
    if (builtin == builtins->synapse_index)
        return ranks                 ? build_load(synapses->builder, ranks, reference.slot)
               : is_packed(synapses) ? reference.slot
                                     : NULL;
    if (builtin == builtins->synapse_count && synapses->projection->shape.count > 0)
        return synapses->slot_count;
    return builtin == builtins->synapse_count && synapses->list.room
               ? build_scalar(synapses->builder, synapses->list.room)
               : NULL;
}

static SynapseReference declare_synapse(const Synapses *synapses, Block *block, SynapseReference reference) {
    Builder *builder = synapses->builder;
    const Cursor *cursor = &synapses->lowering->cursor;
    append_declare(builder, block, cursor->pre, reference.pre);
    append_declare(builder, block, cursor->post, reference.post);
    append_declare(builder, block, cursor->index, reference.slot);
    return synapse_at_cursor(synapses->lowering);
}

void enter_synapse(const Synapses *synapses, Block *block, SynapseReference reference) {
    const Builtins *builtins = synapses->builtins;
    Variable *const all[] = {builtins->pre_id,        builtins->post_id,       builtins->identity,  builtins->ordinal,
                             builtins->synapse_index, builtins->synapse_count, synapses->first_rank};
    reference = declare_synapse(synapses, block, reference);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        Expression *value = builtin_at(synapses, all[i], reference);
        if (value)
            append_declare(synapses->builder, block, all[i], value);
    }
}

void declare_cursor(const Synapses *synapses, Block *block, Expression *rank) {
    Builder *builder = synapses->builder;
    SynapseReference reference = synapse_in_grid(synapses, build_variable(builder, synapses->builtins->pre_id),
                                                 build_variable(builder, synapses->builtins->post_id));
    if (synapses->layout == LAYOUT_KERNEL)
        reference.slot = build_variable(builder, synapses->builtins->identity);
    else if (synapses->layout == LAYOUT_SPARSE && rank)
        reference.slot = rank;
    declare_synapse(synapses, block, reference);
}

Block *enter_if_in_use(const Synapses *synapses, Block *block, SynapseReference reference) {
    Expression *is_used = is_in_use(synapses, reference);
    if (!is_literal(is_used))
        block = append_if(synapses->builder, block, is_used);
    enter_synapse(synapses, block, reference);
    return block;
}

Block *open_any_slot(Synapses *synapses, Block *block, Expression *slot) {
    return enter_if_in_use(synapses, block,
                           synapse_of_slot(synapses, append_temporary(synapses->builder, block, "slot", slot)));
}

Block *open_slot(Synapses *synapses, Block *block, Expression *slot) {
    block = open_any_slot(synapses, block, slot);
    return synapses->layout == LAYOUT_KERNEL ? block : if_own_synapse(synapses, block);
}

Block *open_pair_in_grid(const Synapses *synapses, Block *block, Expression *pre, Expression *post) {
    return if_own_synapse(synapses, enter_if_in_use(synapses, block, synapse_in_grid(synapses, pre, post)));
}
