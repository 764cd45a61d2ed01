/* The table of built-in functions, and those among them that are plain mathematics. */
#include "compiler/elaborate/call.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/foreign.h"
#include "compiler/elaborate/function.h"
#include "compiler/elaborate/header.h"
#include "compiler/elaborate/name.h"
#include "compiler/elaborate/operator.h"

#include <limits.h>
#include <string.h>

Value *elaborate_arguments(const Call *call) {
    Value *values = ARENA_ARRAY(call->context->arena, Value, (size_t)call->count);
    for (int i = 0; i < call->count; i++)
        values[i] = elaborate_value(call->context, call->arguments[i].value);
    return values;
}

const char *describe_part(const Call *call, const char *noun) {
    return arena_format(call->context->arena, "the %s of '%s'", noun, call->name);
}

static Value alike_arguments(const Call *call, Value *arguments, Type type) {
    return combine_alike(call->context, call->span, arguments, call->count, type, describe_part(call, "arguments"));
}

static Value apply_unary(const Call *call, Value argument, Type type) {
    Value result = alike_arguments(call, &argument, type);
    if (!is_error(result))
        result.code = build_unary(call->context->builder, call->operation, argument.code);
    return result;
}

static Value plain_argument(const Call *call) {
    return expect_dimension(call->context, *elaborate_arguments(call), NO_DIMENSION, describe_part(call, "argument"));
}

static Value call_real_function(const Call *call) { return apply_unary(call, plain_argument(call), TYPE_DOUBLE); }
static Value call_abs(const Call *call) { return apply_unary(call, *elaborate_arguments(call), TYPE_INT); }

static Value call_sqrt(const Call *call) {
    return raise_dimension(call->context, apply_unary(call, *elaborate_arguments(call), TYPE_DOUBLE), 0.5);
}

static Value call_sign(const Call *call) {
    Value result = apply_unary(call, *elaborate_arguments(call), TYPE_INT);
    result.dimension = NO_DIMENSION;
    return result;
}

static Value call_rounding(const Call *call) {
    Value argument = plain_argument(call);
    if (is_error(argument) || argument.code->type != TYPE_DOUBLE)
        return alike_arguments(call, &argument, TYPE_INT);
    Value result = apply_unary(call, argument, TYPE_DOUBLE);
    if (!is_error(result))
        result.code = truncate_real(call->context, result.span, result.code, describe_part(call, "argument"));
    return result;
}

static Value call_extreme(const Call *call) {
    Value *arguments = elaborate_arguments(call);
    Value result = alike_arguments(call, arguments, TYPE_INT);
    for (int i = 1; i < call->count && !is_error(result); i++)
        result.code = build_binary(call->context->builder, call->operation, result.code, arguments[i].code);
    return result;
}

static Value call_clip(const Call *call) {
    Builder *builder = call->context->builder;
    Value *arguments = elaborate_arguments(call);
    Value result = alike_arguments(call, arguments, TYPE_INT);
    if (is_error(result))
        return result;
    Expression *raised = build_binary(builder, OPERATION_MAX, arguments[0].code, arguments[1].code);
    result.code = build_binary(builder, OPERATION_MIN, raised, arguments[2].code);
    return result;
}

/* atan2 and div: the arguments' dimension cancels. */
static Value call_ratio(const Call *call) {
    Value *arguments = elaborate_arguments(call);
    Value result = alike_arguments(call, arguments, call->operation == OPERATION_ATAN2 ? TYPE_DOUBLE : TYPE_INT);
    if (is_error(result))
        return result;
    Expression *divisor = checked_divisor(call->context, result.span, arguments[1].code);
    result.code = build_binary(call->context->builder, call->operation, arguments[0].code, divisor);
    result.dimension = NO_DIMENSION;
    return result;
}

static Value call_steps(const Call *call) {
    const Context *context = call->context;
    Builder *builder = context->builder;
    const char *what = describe_part(call, "argument");
    Value time = expect_dimension(context, *elaborate_arguments(call), TIME_DIMENSION, what);
    Value result = alike_arguments(call, &time, TYPE_DOUBLE), dt = model_dt(context);
    if (is_error(result) || is_error(dt))
        return ERROR_VALUE;
    Expression *fits = build_binary(builder, OPERATION_LESS, build_unary(builder, OPERATION_ABS, time.code),
                                    build_real(builder, 0x1p62 * dt.code->literal.real));
    result.code = require(context, result.span, fits, build_binary(builder, OPERATION_STEPS, time.code, dt.code),
                          time.code, "%s is {} ms, which is no number of steps that an int can hold", what);
    result.dimension = NO_DIMENSION;
    return result;
}

/* In an update, a member of a group has the group's shape. */
static Value read_measured(const Context *context, const SyntaxExpression *syntax) {
    Value elements;
    bool has_shape = read_for_index(context, syntax, false, &elements) && (is_error(elements) || elements.extent);
    return has_shape ? elements : elaborate_array(context, syntax);
}

static Value call_size(const Call *call) {
    const Context *context = call->context;
    Builder *builder = context->builder;
    Value array = read_measured(context, call->arguments[0].value);
    if (call->count == 1)
        return is_error(array) ? array : plain_value(array.extent->size);
    Value axis = elaborate_constant_int(context, call->arguments[1].value, "an axis");
    if (is_error(array) || is_error(axis))
        return ERROR_VALUE;
    int64_t number = axis.code->literal.integer;
    Expression *exists = both(builder, is_at_least(builder, axis.code, 0),
                              build_binary(builder, OPERATION_LESS, axis.code, array_rank(context, array.extent)));
    Expression *length = axis_length(context, array.extent, number >= 0 && number < SHRT_MAX ? (int)number : 0);
    return plain_value(
        require(context, axis.span, exists, length, axis.code, "this array has no axis {}; axes count from 0"));
}

#define TAKES(count) (1U << (count))
#define TAKES_TWO_OR_MORE (~3U)

typedef struct {
    const char *name, *usage;
    unsigned counts; /* a bit for each number of arguments; the last stands for all from there on */
    Operation operation;
    Value (*elaborate)(const Call *call);
} BuiltinFunction;

#define REAL_FUNCTION(name, operation)                                                                                 \
    { name, name "(x)", TAKES(1), operation, call_real_function }

static const BuiltinFunction builtin_functions[] = {
    REAL_FUNCTION("exp", OPERATION_EXP),
    REAL_FUNCTION("expm1", OPERATION_EXPM1),
    REAL_FUNCTION("exprel", OPERATION_EXPREL),
    REAL_FUNCTION("log", OPERATION_LOG),
    REAL_FUNCTION("log1p", OPERATION_LOG1P),
    REAL_FUNCTION("log2", OPERATION_LOG2),
    REAL_FUNCTION("log10", OPERATION_LOG10),
    REAL_FUNCTION("sin", OPERATION_SIN),
    REAL_FUNCTION("cos", OPERATION_COS),
    REAL_FUNCTION("tan", OPERATION_TAN),
    REAL_FUNCTION("atan", OPERATION_ATAN),
    REAL_FUNCTION("sinh", OPERATION_SINH),
    REAL_FUNCTION("cosh", OPERATION_COSH),
    REAL_FUNCTION("tanh", OPERATION_TANH),
    REAL_FUNCTION("erf", OPERATION_ERF),
    {"sqrt", "sqrt(x)", TAKES(1), OPERATION_SQRT, call_sqrt},
    {"abs", "abs(x)", TAKES(1), OPERATION_ABS, call_abs},
    {"sign", "sign(x)", TAKES(1), OPERATION_SIGN, call_sign},
    {"floor", "floor(x)", TAKES(1), OPERATION_FLOOR, call_rounding},
    {"ceil", "ceil(x)", TAKES(1), OPERATION_CEIL, call_rounding},
    {"round", "round(x)", TAKES(1), OPERATION_ROUND, call_rounding},
    {"min", "min(a, b, ...)", TAKES_TWO_OR_MORE, OPERATION_MIN, call_extreme},
    {"max", "max(a, b, ...)", TAKES_TWO_OR_MORE, OPERATION_MAX, call_extreme},
    {"atan2", "atan2(y, x)", TAKES(2), OPERATION_ATAN2, call_ratio},
    {"div", "div(a, b)", TAKES(2), OPERATION_FLOOR_DIVIDE, call_ratio},
    {"clip", "clip(x, lo, hi)", TAKES(3), .elaborate = call_clip},
    {"steps", "steps(time)", TAKES(1), .elaborate = call_steps},
    {"size", "size(array) or size(array, axis)", TAKES(1) | TAKES(2), .elaborate = call_size},
    {"interpolate", "interpolate(x, xs, ys)", TAKES(3), .elaborate = call_interpolate},
    {"uniform", "uniform() or uniform(lo, hi)", TAKES(0) | TAKES(2), .elaborate = draw_uniform},
    {"normal", "normal(), normal(mean, sd) or normal(mean, sd, lo, hi)", TAKES(0) | TAKES(2) | TAKES(4),
     .elaborate = draw_normal},
    {"lognormal", "lognormal(mu, sigma)", TAKES(2), .elaborate = draw_lognormal},
    {"exponential", "exponential(mean)", TAKES(1), .elaborate = draw_exponential},
    {"gamma", "gamma(shape, scale)", TAKES(2), .elaborate = draw_gamma},
    {"poisson", "poisson(mean)", TAKES(1), .elaborate = draw_poisson},
    {"binomial", "binomial(n, p)", TAKES(2), .elaborate = draw_binomial},
    {"randint", "randint(lo, hi)", TAKES(2), .elaborate = draw_randint},
    {"since", "since(event)", TAKES(1), .elaborate = call_since},
    {"interval", "interval(event)", TAKES(1), .elaborate = call_interval},
    {"sum", "sum(x) or sum(x, axis)", TAKES(1) | TAKES(2), .elaborate = call_reduction},
    {"mean", "mean(x) or mean(x, axis)", TAKES(1) | TAKES(2), .elaborate = call_reduction},
    {"maximum", "maximum(x) or maximum(x, axis)", TAKES(1) | TAKES(2), .elaborate = call_reduction},
    {"minimum", "minimum(x) or minimum(x, axis)", TAKES(1) | TAKES(2), .elaborate = call_reduction},
    {"cumsum", "cumsum(x, features)", TAKES(2), .elaborate = call_reduction},
    {"transpose", "transpose(projection.member)", TAKES(1), .elaborate = call_transpose},
    {"connected", "connected(j)", TAKES(1), .elaborate = call_connected},
    {"listed", "listed(ids, times) or listed(ids, times, examples, example)", TAKES(2) | TAKES(4),
     .elaborate = call_listed},
};

const Symbol *find_function(const Context *context, const char *name) {
    return find_symbol(file_scope(context->scope)->functions, name);
}

bool reject_named_arguments(const Context *context, const SyntaxCall *call) {
    for (size_t i = 0; i < call->arguments.count; i++) {
        if (call->arguments.items[i].name.text) {
            error_at(context, call->arguments.items[i].name.span, "'%s' takes its arguments by position, not by name",
                     call->function.text);
            return true;
        }
    }
    return false;
}

static Value call_builtin(const Context *context, const SyntaxExpression *syntax, const BuiltinFunction *function) {
    size_t count = syntax->call.arguments.count;
    if (reject_named_arguments(context, &syntax->call))
        return ERROR_VALUE;
    if (!(function->counts & TAKES(count < 31 ? count : 31))) {
        error_at(context, syntax->span, "'%s' does not take %zu argument%s", function->name, count,
                 count == 1 ? "" : "s");
        hint(context, "write %s", function->usage);
        return ERROR_VALUE;
    }
    return function->elaborate(
        &(Call){context, function->name, syntax->span, syntax->call.arguments.items, (int)count, function->operation});
}

static void report_unknown_function(const Context *context, SyntaxName name) {
    if (find_choice(name.text, (const char *[]){"print", "assert", "add", "remove", NULL}) >= 0) {
        error_at(context, name.span, "'%s' is a statement, and gives no value", name.text);
        return;
    }
    error_at(context, name.span, "there is no function '%s'", name.text);
    Suggestion suggestion = {.written = name.text};
    suggest_from(context, &suggestion, file_scope(context->scope)->functions, NULL);
    for (size_t i = 0; i < COUNT_OF(builtin_functions); i++)
        consider_suggestion(&suggestion, builtin_functions[i].name);
    consider_suggestion(&suggestion, "print");
    consider_suggestion(&suggestion, "assert");
    if (look_up(context, name.text))
        hint(context, "'%s' is a value: multiply with '*', or index with [ ]", name.text);
    else if (strcmp(name.text, "pow") == 0)
        hint(context, "write a power as 'x^y'");
    else if (find_choice(name.text, (const char *[]){"rand", "random", "randn", NULL}) >= 0)
        hint(context, "draw with uniform() or normal()");
    else if (!hint_block_name(context, name.text))
        offer_suggestion(context, &suggestion);
}

Value elaborate_call(const Context *context, const SyntaxExpression *syntax) {
    const char *name = syntax->call.function.text;
    const Symbol *function = find_function(context, name);
    if (function)
        return inline_function(context, syntax, function, true);
    for (size_t i = 0; i < COUNT_OF(builtin_functions); i++)
        if (strcmp(name, builtin_functions[i].name) == 0)
            return call_builtin(context, syntax, &builtin_functions[i]);
    report_unknown_function(context, syntax->call.function);
    return ERROR_VALUE;
}
