/* Orders the arithmetic of equations around its divisions. On a GPU each division ends in a branch, across which no
 * work overlaps. So the divisions that do not depend on each other come together, after all that they need. */
#include "compiler/discretize/integrate/system.h"

typedef struct {
    Arena *arena;
    Map ranks;                      /* Expression -> the most divisions on a path down from it */
    LIST(ExpressionList) divisions; /* by rank, from 1 */
} Ranker;

/* What may fail must stay under the condition that guards it, and what is fixed is hoisted anyway. */
static size_t rank_of(Ranker *ranker, Expression *expression) {
    if (expression->kind != EXPRESSION_OPERATION || is_fixed_at(expression, BINDING_ELEMENT))
        return 0;
    size_t *rank = map_get_pointer(&ranker->ranks, expression);
    if (rank)
        return *rank;
    rank = ARENA_NEW(ranker->arena, size_t);
    map_put_pointer(&ranker->ranks, expression, rank);
    Operation operation = expression->operation;
    for (int i = 0; i < (is_conditional(operation) ? 1 : expression->operand_count); i++) {
        size_t below = rank_of(ranker, expression->operands[i]);
        *rank = below > *rank ? below : *rank;
    }
    if (operation == OPERATION_DIVIDE && !expression->may_fail) {
        if (*rank == ranker->divisions.count)
            LIST_PUSH(ranker->arena, &ranker->divisions, (ExpressionList){0});
        LIST_PUSH(ranker->arena, &ranker->divisions.items[*rank], expression);
        ++*rank;
    }
    return *rank;
}

/* An expression that is declared here is not computed again where it is used. */
void gather_divisions(Builder *builder, Block *block, Expression *const *values, size_t count) {
    Ranker ranker = {.arena = builder->arena, .ranks.arena = builder->arena};
    for (size_t i = 0; i < count; i++)
        rank_of(&ranker, values[i]);
    for (size_t rank = 0; rank < ranker.divisions.count; rank++) {
        ExpressionList divisions = ranker.divisions.items[rank];
        for (size_t i = 0; i < 2 * divisions.count; i++)
            if (!is_fixed_at(divisions.items[i / 2]->operands[i % 2], BINDING_ELEMENT))
                append_temporary(builder, block, i % 2 ? "divisor" : "dividend",
                                 divisions.items[i / 2]->operands[i % 2]);
        for (size_t i = 0; i < divisions.count; i++)
            append_temporary(builder, block, "quotient", divisions.items[i]);
    }
}
