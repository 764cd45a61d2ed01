/* Decides branches, and counts through loops within the limit that all of them share. */
#include "compiler/elaborate/declaration/unroll.h"

#include "compiler/elaborate/expression/array.h"
#include "compiler/elaborate/expression/expression.h"

enum { MAX_ITERATIONS = 1100 * 1000 };

bool decide_branch(const Context *context, const SyntaxExpression *condition, bool *holds) {
    size_t error_count = context->diagnostics->error_count;
    Value value = elaborate_condition(context, condition);
    bool is_known = !is_error(value) && is_literal(value.code);
    if (context->diagnostics->error_count == error_count && !is_error(value) && !is_known) {
        expect_constant(context, value, "the condition of an 'if' outside code");
        hint(context, "a value can choose as the model runs, with 'if c then a else b'");
    }
    *holds = is_known && value.code->literal.integer;
    return is_known;
}

static bool start_range(const Context *context, const SyntaxExpression *range, Iterations *iterations) {
    const char *what = "the bound of a 'for' outside code";
    iterations->values = elaborate_constant_int(context, range->range.begin, what);
    Value end = elaborate_constant_int(context, range->range.end, what);
    if (is_error(iterations->values) || is_error(end))
        return false;
    int64_t first = iterations->values.code->literal.integer;
    if (end.code->literal.integer > first &&
        __builtin_sub_overflow(end.code->literal.integer, first, &iterations->count))
        iterations->count = INT64_MAX;
    if (!iterations->values.labels)
        iterations->values.labels = end.labels;
    return true;
}

static bool start_array(const Context *context, const SyntaxExpression *array, Iterations *iterations) {
    iterations->values = elaborate_array(context, array);
    if (is_error(iterations->values))
        return false;
    Value length = {.code = axis_length(context, iterations->values.extent, 0), .span = array->span};
    length = expect_constant(context, length, "the number of iterations of a 'for' outside code");
    iterations->count = is_error(length) ? 0 : length.code->literal.integer;
    return !is_error(length);
}

bool start_iterations(const Context *context, SyntaxName name, const SyntaxExpression *values, Iterations *iterations) {
    *iterations = (Iterations){.name = name};
    if (!(values->kind == SYNTAX_RANGE ? start_range : start_array)(context, values, iterations))
        return false;
    if (iterations->count > MAX_ITERATIONS - context->elaborator->iterations) {
        exhaust(
            context, values->span,
            arena_format(context->arena, "the loops outside code take more than %d iterations in all", MAX_ITERATIONS));
        return false;
    }
    context->elaborator->iterations += iterations->count;
    return true;
}

Scope *next_iteration(const Context *context, Iterations *iterations) {
    if (iterations->done == iterations->count || !spend_work(context, iterations->name.span, 1))
        return NULL;
    Value value = iterations->values;
    if (value.extent)
        value = array_item(context, value, build_int(context->builder, iterations->done));
    else
        value.code = build_int(context->builder, value.code->literal.integer + iterations->done);
    iterations->done++;
    /* A counter that starts at a bare 0 must not fit every dimension in its first iteration only. */
    if (!iterations->values.extent)
        value.dimension = NO_DIMENSION;
    Scope *scope = new_scope(context->arena, context->scope);
    declare_symbol(context, scope, SYMBOL_VALUE, iterations->name)->value = value;
    return scope;
}
