#include "compiler/elaborate/base/context.h"

Context top_level_context(Elaborator *elaborator, Scope *scope) {
    DrawSite *draw_site = ARENA_NEW(elaborator->builder->arena, DrawSite);
    draw_site->name = "";
    return (Context){.elaborator = elaborator,
                     .builder = elaborator->builder,
                     .arena = elaborator->builder->arena,
                     .diagnostics = elaborator->diagnostics,
                     .scope = scope,
                     .draw_site = draw_site};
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

bool has_fact(const Context *context, const char *key) {
    return map_get(&context->elaborator->inferred->facts, key) != NULL;
}

void add_fact(const Context *context, const char *key) {
    InferredFacts *inferred = context->elaborator->inferred;
    inferred->has_changed |= !has_fact(context, key);
    map_put(&inferred->facts, key, inferred);
}
