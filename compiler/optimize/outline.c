#include "compiler/optimize/outline.h"

#include <string.h>

static void add_word(Outline *outline, uint32_t word) { LIST_PUSH(outline->arena, &outline->words, word); }

static void add_bits(Outline *outline, uint64_t bits) {
    add_word(outline, (uint32_t)bits);
    add_word(outline, (uint32_t)(bits >> 32));
}

static void add_text(Outline *outline, const char *text) { add_bits(outline, hash_bytes(text, strlen(text))); }

/* Tells a variable or an array from the others by where it first stands. */
static void add_identity(Outline *outline, const void *key, size_t place) {
    size_t *first = map_get_pointer(&outline->numbers, key);
    if (!first)
        map_put_pointer(&outline->numbers, key, first = arena_copy(outline->arena, &place, sizeof place));
    add_word(outline, (uint32_t)*first);
}

static void add_variable(Outline *outline, const Variable *variable) {
    add_identity(outline, variable, outline->words.count);
    add_word(outline, variable->type);
}

/* Flattening converts a detail, and so folds one that is a literal. */
static void add_check(Outline *outline, const Expression *check) {
    add_bits(outline, (uintptr_t)check->site->span.source);
    add_bits(outline, check->site->span.begin);
    add_text(outline, check->site->message);
    const Expression *detail = check->operand_count > CHECK_DETAIL ? check->operands[CHECK_DETAIL] : NULL;
    if (detail && is_literal(detail))
        add_bits(outline, literal_bits(detail->type, detail->literal));
}

static void add_particulars(Outline *outline, const Expression *node) {
    ExpressionKind kind = node->kind;
    if (kind == EXPRESSION_VARIABLE) {
        add_variable(outline, node->variable);
    } else if (kind == EXPRESSION_OPERATION) {
        add_word(outline, node->operation);
    } else if (kind == EXPRESSION_CALL) {
        add_text(outline, node->call.function);
    } else if (kind == EXPRESSION_CHECK) {
        add_check(outline, node);
    } else if (kind == EXPRESSION_SCALAR || kind == EXPRESSION_OWN || kind == EXPRESSION_LOAD ||
               kind == EXPRESSION_ADDRESS) {
        add_identity(outline, node->array, outline->nodes.count - 1);
        add_word(outline, node->array->kind << 8 | node->array->type);
        outline->is_complete &= node->array->kind != ARRAY_PRIVATE;
    } else if (kind != EXPRESSION_LITERAL) {
        outline->is_complete = false;
    } else if (node->type == TYPE_BOOL) {
        add_word(outline, node->literal.integer != 0); /* it may decide a choice */
    }
}

static void add_expression(Outline *outline, Expression *node) {
    enum { SEEN_BEFORE = 0xff };
    if (node->mark >= outline->first_mark) {
        add_word(outline, SEEN_BEFORE);
        add_word(outline, (uint32_t)(node->mark - outline->first_mark));
        return;
    }
    node->mark = outline->first_mark + outline->nodes.count;
    LIST_PUSH(outline->arena, &outline->nodes, node);
    add_word(outline, node->kind | node->type << 8 | node->binding << 12 | (uint32_t)node->may_fail << 14 |
                          (uint32_t)(node->oldest_local == 0) << 15 | (uint32_t)node->operand_count << 16);
    add_particulars(outline, node);
    for (int i = 0; i < node->operand_count; i++)
        add_expression(outline, node->operands[i]);
}

static void add_block(Outline *outline, Block block) {
    add_word(outline, (uint32_t)block.count);
    for (size_t i = 0; outline->is_complete && i < block.count; i++) {
        const Statement *statement = block.items[i];
        StatementKind kind = statement->kind;
        add_word(outline, kind | (uint32_t)statement->is_rare << 7 | (uint32_t)statement->operand_count << 8);
        if (declares_variable(statement))
            add_variable(outline, statement->variable);
        else
            outline->is_complete = kind == STATEMENT_ASSIGN || kind == STATEMENT_IF || kind == STATEMENT_LOOP ||
                                   kind == STATEMENT_BREAK || kind == STATEMENT_EVALUATE;
        for (int k = 0; k < statement->operand_count; k++)
            add_expression(outline, statement->operands[k]);
        add_block(outline, statement->body);
        add_block(outline, statement->otherwise);
    }
}

Outline outline_task(Lowering *lowering, Arena *arena, SnnKernel kernel, const Task *task) {
    Outline outline = {.arena = arena,
                       .is_complete = !task->first_run && task->sections.count == 0,
                       .first_mark = lowering->last_mark + 1,
                       .numbers.arena = arena};
    add_word(&outline, kernel);
    add_word(&outline, task->reach);
    add_variable(&outline, lowering->plan->program.element);
    add_variable(&outline, lowering->plan->program.step);
    add_expression(&outline, task->count);
    add_block(&outline, task->body);
    lowering->last_mark += outline.nodes.count;
    return outline;
}

int64_t origin_of_literal(const Outline *outline, const Expression *literal) {
    return literal->mark >= outline->first_mark ? (int64_t)(literal->mark - outline->first_mark) : -1;
}

int64_t origin_of_array(const Outline *outline, const Array *array) {
    return (int64_t) * (const size_t *)map_get_pointer(&outline->numbers, array);
}
