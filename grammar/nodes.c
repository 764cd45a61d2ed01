/* Builds the syntax nodes that need a check or a conversion. The grammar's actions fill in all others themselves. */
#include "grammar/parsing.h"

#include <stdlib.h>

static int deeper(int depth, const SyntaxExpression *part) { return part->depth > depth ? part->depth : depth; }

static int deepest_of(int depth, SyntaxExpressions parts) {
    for (size_t i = 0; i < parts.count; i++)
        depth = deeper(depth, parts.items[i]);
    return depth;
}

static int deepest_argument(SyntaxArguments arguments) {
    int depth = 0;
    for (size_t i = 0; i < arguments.count; i++)
        depth = deeper(depth, arguments.items[i].value);
    return depth;
}

static int deepest_part(const SyntaxExpression *whole) {
    switch (whole->kind) {
    case SYNTAX_NUMBER:
    case SYNTAX_BOOL:
    case SYNTAX_STRING:
    case SYNTAX_NAME: break;
    case SYNTAX_FIELD: return whole->field.base->depth;
    case SYNTAX_INDEX: return deepest_of(whole->index.base->depth, whole->index.indices);
    case SYNTAX_CALL: return deepest_argument(whole->call.arguments);
    case SYNTAX_ARRAY: return deepest_of(0, whole->array);
    case SYNTAX_RANGE: return deeper(whole->range.begin->depth, whole->range.end);
    case SYNTAX_UNARY: return whole->unary.operand->depth;
    case SYNTAX_BINARY: return deeper(whole->binary.left->depth, whole->binary.right);
    case SYNTAX_CONDITIONAL:
        return deeper(deeper(whole->conditional.condition->depth, whole->conditional.then),
                      whole->conditional.otherwise);
    }
    return 0;
}

SyntaxExpression *make_expression(Parser *parser, SyntaxExpression expression) {
    expression.depth = deepest_part(&expression) + 1;
    if (expression.depth == SYNTAX_MAX_DEPTH + 1) {
        report_error(parser->diagnostics, expression.span, "this expression is more than %d operations deep",
                     SYNTAX_MAX_DEPTH);
        add_hint(parser->diagnostics, "group its terms with parentheses, or put the values in an array");
    }
    return arena_copy(parser->arena, &expression, sizeof expression);
}

static bool is_comparison(SyntaxBinaryOperator operation) {
    return operation >= SYNTAX_EQUAL && operation <= SYNTAX_GREATER_EQUAL;
}

SyntaxExpression *make_binary(Parser *parser, SyntaxBinaryOperator operation, SyntaxExpression *left,
                              SyntaxExpression *right, SourceSpan operator_span, SourceSpan span) {
    bool is_left_enclosed = left->span.begin != span.begin;
    if (is_comparison(operation) && !is_left_enclosed && left->kind == SYNTAX_BINARY &&
        is_comparison(left->binary.operation))
        report_error(parser->diagnostics, operator_span,
                     "comparisons do not chain; join them with 'and', as in 'a < b and b < c'");
    return make_expression(
        parser,
        (SyntaxExpression){.kind = SYNTAX_BINARY, .span = span, .binary = {operation, operator_span, left, right}});
}

SyntaxArguments add_argument(Parser *parser, SyntaxArguments arguments, SyntaxArgument argument) {
    if (!argument.name.text && arguments.count > 0 && arguments.items[arguments.count - 1].name.text)
        report_error(parser->diagnostics, argument.value->span,
                     "this argument needs a name, because it follows one that has a name");
    LIST_PUSH(parser->arena, &arguments, argument);
    return arguments;
}

/* Reads a literal such as 2 or -1. */
static bool read_small_integer(const SyntaxExpression *expression, int *value) {
    bool is_negative = expression->kind == SYNTAX_UNARY && expression->unary.operation == SYNTAX_NEGATE;
    const SyntaxExpression *literal = is_negative ? expression->unary.operand : expression;
    if (literal->kind != SYNTAX_NUMBER || !literal->number.is_integer || literal->number.unit.count > 0)
        return false;
    long magnitude = strtol(literal->number.digits, NULL, 10);
    if (magnitude > MAX_UNIT_EXPONENT)
        return false;
    *value = (int)(is_negative ? -magnitude : magnitude);
    return true;
}

/* Appends the factors of `expression ^ exponent`. Returns false if the expression does not have the form of a unit. */
static bool collect_factors(Arena *arena, const SyntaxExpression *expression, int exponent, SyntaxUnit *unit) {
    int number;
    if (abs(exponent) > MAX_UNIT_EXPONENT)
        return false;
    if (expression->kind == SYNTAX_NAME) {
        LIST_PUSH(arena, unit, (SyntaxUnitFactor){{expression->name, expression->span}, exponent});
        return true;
    }
    if (expression->kind != SYNTAX_BINARY)
        return read_small_integer(expression, &number) && number == 1;
    SyntaxBinaryOperator operation = expression->binary.operation;
    const SyntaxExpression *left = expression->binary.left, *right = expression->binary.right;
    if (operation == SYNTAX_POWER)
        return read_small_integer(right, &number) && collect_factors(arena, left, exponent * number, unit);
    return (operation == SYNTAX_MULTIPLY || operation == SYNTAX_DIVIDE) &&
           collect_factors(arena, left, exponent, unit) &&
           collect_factors(arena, right, operation == SYNTAX_DIVIDE ? -exponent : exponent, unit);
}

SyntaxUnit make_annotation(Parser *parser, const SyntaxExpression *expression) {
    SyntaxUnit unit = {0};
    if (expression->depth > SYNTAX_MAX_DEPTH || !collect_factors(parser->arena, expression, 1, &unit)) {
        report_error(parser->diagnostics, expression->span,
                     "expected int, bool, real, array or a unit such as mV/ms after ':'");
        add_hint(parser->diagnostics, "a value comes after '='");
    } else if (unit.count == 0) { /* `: 1` is how Brian says that there is no unit */
        LIST_PUSH(parser->arena, &unit, (SyntaxUnitFactor){{"1", expression->span}, 1});
    }
    return unit;
}

void set_schedule_part(Parser *parser, SyntaxSchedule *schedule, SyntaxExpression **part, SyntaxName word,
                       SyntaxExpression *value) {
    if (*part)
        report_error(parser->diagnostics, word.span, "'%s' is given twice", word.text);
    *part = value;
    schedule->span = span_join(schedule->span.source ? schedule->span : word.span, value->span);
}
