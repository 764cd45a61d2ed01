/* Checks an update's rewiring, and turns its body into sweeps. */
#include "compiler/discretize/discretize.h"
#include "compiler/ir/dependence.h"

/* Only the vars of a new synapse, and the lets beside them, may differ between instances. */
static bool has_instances(Dependences *dependences, Block block, bool is_in_add) {
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        bool may_differ =
            is_in_add && (statement->kind != STATEMENT_ASSIGN || statement->operands[0]->kind != EXPRESSION_OWN ||
                          statement->operands[0]->array->scope == SCOPE_EACH);
        if ((!may_differ && dependence_of_control(dependences, statement) & ACROSS_INSTANCES) ||
            has_instances(dependences, statement->body, is_in_add || statement->kind == STATEMENT_CONNECT) ||
            has_instances(dependences, statement->otherwise, is_in_add))
            return true;
    }
    return false;
}

static void check_new_synapse(void *state, const Statement *add) {
    const Discretizer *discretizer = state;
    Uses given = new_uses(discretizer->builder->arena);
    for (size_t i = 0; i < add->body.count; i++) {
        const Statement *setting = add->body.items[i];
        ArrayList cells = uses_of_expression(given.arena, setting->operands[setting->operand_count - 1]).cells;
        for (size_t k = 0; k < cells.count; k++) {
            if (cells.items[k]->scope == SCOPE_GLOBAL || is_assigned(&given, cells.items[k]))
                continue;
            report_error(discretizer->diagnostics, add->span, "'%s' of the new synapse has no value yet",
                         cells.items[k]->name);
            add_hint(discretizer->diagnostics, "set it earlier in these braces");
        }
        add_block_uses(&given, (Block){&add->body.items[i], 1, 1});
    }
}

static void check_row(const Discretizer *discretizer, const Update *update) {
    Arena *arena = discretizer->builder->arena;
    Dependences dependences = new_dependences(arena);
    propagate_dependences(&dependences, update->row, 0);
    if (discretizer->model->has_batch && has_instances(&dependences, update->row, false))
        report_error(discretizer->diagnostics, update->span,
                     "the instances share their synapses, but this row reads something that differs between them");
    if (uses_of_block(arena, update->row).reductions.count == 0) {
        visit_statements(update->row, STATEMENT_CONNECT, check_new_synapse, (void *)discretizer);
        return;
    }
    report_error(discretizer->diagnostics, update->span, "a row cannot hold a reduction");
    add_hint(discretizer->diagnostics, "assign it to a global var first, and read that");
}

typedef struct {
    Builder *builder;
    Array *removed;
} Remover;

static void mark_removed(void *state, Block *block, const Statement *removal) {
    const Remover *remover = state;
    append_assign(remover->builder, block, build_own(remover->builder, remover->removed),
                  build_bool(remover->builder, true));
    block->items[block->count - 1]->span = removal->span;
}

UpdateStep discretize_update(const Discretizer *discretizer, const Update *update) {
    Builder *builder = discretizer->builder;
    UpdateStep step = {.update = update};
    Block body = update->body;
    if (update->rewires) {
        check_row(discretizer, update);
        step.removed = new_temporary(builder, &step, update->owner, "remove()", TYPE_BOOL, SCOPE_SHARED);
        body = replace_statements(builder, body, STATEMENT_REMOVE, mark_removed, &(Remover){builder, step.removed});
    }
    split_into_sweeps(discretizer, &step, distribute_around_reductions(discretizer, body));
    return step;
}
