/* Reports what a model asks of synapses that their layout or strategy cannot do. */
#include "compiler/lower/layout/layout.h"

typedef struct {
    Arena *arena;
    const Builtins *builtins;
    Diagnostics *diagnostics;
} Checker;

/* A bitmask knows no more of a synapse than its pair. */
static void check_bitmask(const Checker *checker, const ProjectionStrategy *strategy) {
    const Projection *projection = strategy->projection;
    Uses uses = uses_of_projection(checker->arena, strategy);
    if (is_used(&uses, checker->builtins->identity) || is_used(&uses, checker->builtins->ordinal)) {
        report_error(checker->diagnostics, projection->storage_span,
                     "bitmask storage cannot hold '%s': with this rule, its draws and arrays would have to be stored",
                     projection->name);
        add_hint(checker->diagnostics, "use sparse or dense storage, or leave the choice to the compiler");
    }
}

/* A ring of wide sums is sized at start-up, for the longest `after`. */
static void check_afters(const Checker *checker, const Projection *projection, const CodeStrategy *code) {
    for (size_t i = 0; !code->is_static && !projection->max_after && i < code->accumulates.count; i++) {
        const Statement *statement = code->accumulates.items[i].statement;
        if (!is_fixed_at(statement->operands[1], BINDING_ELEMENT))
            report_error(checker->diagnostics, statement->destination->span,
                         "this 'after' can change, so projection '%s' must set 'max_after'", projection->name);
    }
}

/* An array has values only for the synapses that there were at first. */
static void check_added(const Checker *checker, const ProjectionStrategy *strategy, const Update *update,
                        const Statement *add) {
    const Projection *projection = strategy->projection;
    Uses given = uses_of_block(checker->arena, add->body), uses = uses_of_projection(checker->arena, strategy);
    add_block_uses(&uses, update->body);
    for (size_t i = 0; i < projection->members.count; i++)
        if (!is_assigned(&given, projection->members.items[i]->state))
            add_expression_uses(&uses, projection->members.items[i]->initial);
    if (is_used(&uses, checker->builtins->ordinal)) {
        report_error(checker->diagnostics, update->span,
                     "a synapse that is added to '%s' has no value in a setting that is an array", projection->name);
        add_hint(checker->diagnostics, "make each such member a var, and give it its value in add(j) { ... }");
    }
}

void check_synapses(Arena *arena, const Model *model, const ProjectionStrategy *strategies, Diagnostics *diagnostics) {
    Checker checker = {arena, &model->builtins, diagnostics};
    for (size_t i = 0; i < model->projections.count; i++) {
        const Projection *projection = model->projections.items[i];
        if (projection->storage == STORAGE_BITMASK && !is_identified_by_pair(projection))
            check_bitmask(&checker, &strategies[i]);
        for (size_t k = 0; k < projection->handlers.count; k++)
            check_afters(&checker, projection, &strategies[i].handlers[k]);
        check_afters(&checker, projection, &strategies[i].on_step);
    }
    for (size_t i = 0; i < model->updates.count; i++) {
        const Update *update = model->updates.items[i];
        Block adds = uses_of_block(arena, update->row).connects;
        for (size_t k = 0; k < adds.count; k++)
            check_added(&checker, &strategies[update->owner.projection->index], update, adds.items[k]);
    }
}
