/* The walk that rewriting passes share, and substitution. */
#include "compiler/ir/rewrite.h"

Rewriter new_rewriter(Builder *builder, Expression *(*replace)(Rewriter *, Expression *)) {
    return (Rewriter){.builder = builder, .replace = replace, .seen = {.arena = builder->arena}};
}

Expression *rewrite(Rewriter *rewriter, Expression *expression) {
    Expression *result = map_get_pointer(&rewriter->seen, expression);
    if (!result) {
        result = rewriter->replace(rewriter, expression);
        map_put_pointer(&rewriter->seen, expression, result);
    }
    return result;
}

/* Gives `operands` itself if none changed. */
static Expression **rewrite_each(Rewriter *rewriter, Expression **operands, int count) {
    Expression **results = operands;
    for (int i = 0; i < count; i++) {
        Expression *result = rewrite(rewriter, operands[i]);
        if (result != operands[i] && results == operands)
            results = arena_copy(rewriter->builder->arena, (void *)operands, (size_t)count * sizeof(Expression *));
        if (results != operands)
            results[i] = result;
    }
    return results;
}

static Block copy_block(Rewriter *rewriter, Block block, bool *has_changed) {
    Block copy = {0};
    for (size_t i = 0; i < block.count; i++) {
        const Statement *original = block.items[i];
        Expression **operands = rewrite_each(rewriter, original->operands, original->operand_count);
        *has_changed |= operands != original->operands;
        Statement *statement = append_copy(rewriter->builder, &copy, original, operands);
        statement->body = copy_block(rewriter, original->body, has_changed);
        statement->otherwise = copy_block(rewriter, original->otherwise, has_changed);
    }
    return copy;
}

Block rewrite_block(Rewriter *rewriter, Block block) {
    bool has_changed = false;
    return copy_block(rewriter, block, &has_changed);
}

Expression *rewrite_operands(Rewriter *rewriter, Expression *expression) {
    Expression shape = *expression;
    Expression **operands = rewrite_each(rewriter, expression->operands, expression->operand_count);
    bool has_changed = operands != expression->operands;
    if (expression->kind == EXPRESSION_BLOCK)
        shape.block.body = copy_block(rewriter, expression->block.body, &has_changed);
    if (!has_changed)
        return expression;
    return build_expression(rewriter->builder, shape, expression->operand_count, operands);
}

typedef struct {
    Rewriter rewriter;
    const Variable *variable;
    Expression *value;
    Map renamed; /* Variable -> Variable */
} Substitution;

static void rename_declarations(Substitution *substitution, Block block) {
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        if (declares_variable(statement)) {
            const Variable *old = statement->variable;
            Variable *renamed = new_local(substitution->rewriter.builder, old->name, old->type);
            renamed->is_timed = old->is_timed;
            renamed->dependence = old->dependence;
            map_put_pointer(&substitution->renamed, old, renamed);
        }
        rename_declarations(substitution, statement->body);
        rename_declarations(substitution, statement->otherwise);
    }
}

static void declare_renamed(const Substitution *substitution, Block block) {
    for (size_t i = 0; i < block.count; i++) {
        Statement *statement = block.items[i];
        if (declares_variable(statement))
            statement->variable = map_get_pointer(&substitution->renamed, statement->variable);
        declare_renamed(substitution, statement->body);
        declare_renamed(substitution, statement->otherwise);
    }
}

/* A block takes every younger local for its own, so one that is to read such a local needs new locals itself. */
static Expression *substitute_in_older_block(Substitution *substitution, const Expression *block) {
    Builder *builder = substitution->rewriter.builder;
    uint32_t first_serial = builder->local_count + 1;
    rename_declarations(substitution, block->block.body);
    Block body = rewrite_block(&substitution->rewriter, block->block.body);
    declare_renamed(substitution, body);
    return build_block(builder, block->type, body, first_serial);
}

static Expression *replace_variable(Rewriter *rewriter, Expression *expression) {
    Substitution *substitution = (Substitution *)rewriter;
    if (is_fixed_at(expression, BINDING_STEP) && expression->binding < substitution->variable->binding)
        return expression;
    if (expression->kind == EXPRESSION_VARIABLE) {
        Variable *renamed = map_get_pointer(&substitution->renamed, expression->variable);
        if (renamed)
            return build_variable(rewriter->builder, renamed);
        return expression->variable == substitution->variable ? substitution->value : expression;
    }
    if (expression->kind == EXPRESSION_BLOCK && substitution->value->oldest_local != 0)
        return substitute_in_older_block(substitution, expression);
    return rewrite_operands(rewriter, expression);
}

Expression *substitute(Builder *builder, Expression *expression, const Variable *variable, Expression *value) {
    Substitution substitution = {new_rewriter(builder, replace_variable), variable, value, {.arena = builder->arena}};
    return replace_variable(&substitution.rewriter, expression);
}
