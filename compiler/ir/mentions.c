/* Lists what scalar code reads and writes. */
#include "compiler/ir/mentions.h"

#include "compiler/model.h"

Mentions new_mentions(Arena *arena) {
    Map empty = {.arena = arena};
    return (Mentions){.arena = arena, .mentioned = empty, .assigned = empty, .declared = empty, .seen = empty};
}

/* Gives whether it is new. */
static bool add_to_set(Map *set, void *member) {
    bool is_new = !map_get_pointer(set, member);
    if (is_new)
        map_put_pointer(set, member, member);
    return is_new;
}

void note_expression(Mentions *mentions, Expression *expression) {
    if (!expression || is_fixed_at(expression, LEVEL_GROUP) || !add_to_set(&mentions->seen, expression))
        return;
    mentions->level = expression->level > mentions->level ? expression->level : mentions->level;
    ExpressionKind kind = expression->kind;
    if (kind == EXPRESSION_VARIABLE && add_to_set(&mentions->mentioned, expression->variable) &&
        expression->variable->serial)
        LIST_PUSH(mentions->arena, &mentions->locals, expression->variable);
    if (kind == EXPRESSION_OWN && add_to_set(&mentions->mentioned, expression->array))
        LIST_PUSH(mentions->arena, &mentions->cells, expression->array);
    if (kind == EXPRESSION_FOREIGN)
        LIST_PUSH(mentions->arena, &mentions->foreigns, expression);
    if (kind == EXPRESSION_REDUCTION)
        LIST_PUSH(mentions->arena, &mentions->reductions, expression);
    if (kind == EXPRESSION_BLOCK)
        note_block(mentions, expression->block.body);
    mentions->draws_in_steps |= kind == EXPRESSION_DRAW && expression->level == LEVEL_STEP;
    for (int i = 0; i < expression->operand_count; i++)
        note_expression(mentions, expression->operands[i]);
}

static void note_assignment(Mentions *mentions, const Expression *target) {
    if (target->kind == EXPRESSION_FOREIGN)
        target = target->foreign->value;
    add_to_set(&mentions->assigned, target->kind == EXPRESSION_VARIABLE ? (void *)target->variable : target->array);
}

void note_block(Mentions *mentions, Block block) {
    for (size_t i = 0; i < block.count; i++) {
        Statement *statement = block.items[i];
        if (declares_variable(statement))
            add_to_set(&mentions->declared, statement->variable);
        if (statement->kind == STATEMENT_ASSIGN)
            note_assignment(mentions, statement->operands[0]);
        if (statement->kind == STATEMENT_CONNECT)
            LIST_PUSH(mentions->arena, &mentions->connects, statement);
        mentions->prints |= statement->kind == STATEMENT_PRINT;
        mentions->removes |= statement->kind == STATEMENT_REMOVE;
        for (int k = 0; k < statement->operand_count; k++)
            note_expression(mentions, statement->operands[k]);
        note_block(mentions, statement->body);
        note_block(mentions, statement->otherwise);
    }
}

Mentions mentions_of_expression(Arena *arena, Expression *expression) {
    Mentions mentions = new_mentions(arena);
    note_expression(&mentions, expression);
    return mentions;
}

Mentions mentions_of_block(Arena *arena, Block block) {
    Mentions mentions = new_mentions(arena);
    note_block(&mentions, block);
    return mentions;
}
