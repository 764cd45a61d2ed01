/* Finds the function that a call names, among the model's own and in the table of built-in ones. */
#include "compiler/elaborate/expression/call.h"

#include "compiler/elaborate/expression/array.h"
#include "compiler/elaborate/expression/expression.h"
#include "compiler/elaborate/expression/name.h"
#include "compiler/elaborate/expression/operator.h"
#include "compiler/elaborate/statement/function.h"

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

Value combine_arguments(const Call *call, Value *arguments, Type type) {
    if (call->count == 0)
        return combine(call->context, call->span, NULL, 0);
    return combine_alike(call->context, call->span, arguments, call->count, type, describe_part(call, "arguments"));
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
    {"pause", "pause(event)", TAKES(1), .elaborate = call_pause},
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
