#include "compiler/elaborate/base/context.h"

Context top_level_context(Elaborator *elaborator, Scope *scope) {
    DrawSite *place = ARENA_NEW(elaborator->builder->arena, DrawSite);
    place->name = "";
    return (Context){.elaborator = elaborator,
                     .builder = elaborator->builder,
                     .arena = elaborator->builder->arena,
                     .diagnostics = elaborator->diagnostics,
                     .scope = scope,
                     .place = place};
}

Context with_reach(const Context *context, Reach reach) {
    Context inner = *context;
    if (inner.reach < reach)
        inner.reach = reach;
    return inner;
}

Context under_condition(const Context *context, const Expression *condition, bool wanted) {
    if (!condition || condition->kind != EXPRESSION_LITERAL)
        return with_reach(context, REACH_MAYBE);
    return with_reach(context, (condition->literal.integer != 0) == wanted ? REACH_ALWAYS : REACH_NEVER);
}

bool is_written(const Context *context, const char *key) {
    return map_get(&context->elaborator->inferred->written, key) != NULL;
}

void note_written(const Context *context, const char *key) {
    InferredFacts *inferred = context->elaborator->inferred;
    inferred->has_changed |= !is_written(context, key);
    map_put(&inferred->written, key, inferred);
}
