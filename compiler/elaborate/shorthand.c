/* A shorthand is elaborated where it was written, whoever reads it, and all its readers share the result. */
#include "compiler/elaborate/shorthand.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/call.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/instance.h"

#include <math.h>

enum { WORK_PER_SHORTHAND = 20 };

/* Lets in different blocks, or in the turns of a loop, may have one name, but must not draw the same numbers. */
static const char *name_place(const Context *context, const char *name) {
    Map *counts = &context->group->place_counts;
    const char *key = arena_format(context->arena, "%s%s", context->instance->prefix, name);
    int *count = map_get(counts, key);
    if (!count)
        map_put(counts, key, count = ARENA_NEW(context->arena, int));
    return arena_format(context->arena, "let %s %d", name, (*count)++);
}

Symbol *declare_shorthand(const Context *context, const SyntaxBinding *binding) {
    spend_work(context, binding->name.span, WORK_PER_SHORTHAND);
    Shorthand *shorthand = ARENA_NEW(context->arena, Shorthand);
    shorthand->formula = (Formula){binding->value, context->scope};
    shorthand->instance = context->instance;
    if (context->instance)
        shorthand->place = name_place(context, binding->name.text);
    Symbol *symbol = declare_symbol(context, context->scope, SYMBOL_SHORTHAND, binding->name);
    symbol->shorthand = shorthand;
    return symbol;
}

static bool is_whole(const Expression *code) {
    return is_literal(code) && code->type == TYPE_DOUBLE && code->literal.real == floor(code->literal.real) &&
           fabs(code->literal.real) < 0x1p63;
}

/* What -D gives must be able to stand for what the model says, and takes its type if that loses nothing. */
static Value elaborate_override(const Context *context, const Symbol *symbol) {
    Context unused = with_reach(context, REACH_NEVER);
    Value original = elaborate_value(&unused, symbol->shorthand->formula.syntax);
    Value value = elaborate_value(context, symbol->shorthand->override);
    if (is_error(original) || is_error(value))
        return ERROR_VALUE;
    const char *what = arena_format(context->arena, "const '%s'", symbol->name);
    if (is_array(original) != is_array(value)) {
        error_at(context, value.span, "%s is %s, but this is not", what, is_array(original) ? "an array" : "one value");
        return ERROR_VALUE;
    }
    Type type = original.code->type;
    if (type != TYPE_INT || value.code->type != TYPE_DOUBLE || is_whole(value.code))
        value = expect_type(context, value, type, what);
    return expect_dimension(context, value, original.dimension, what);
}

/* A let that only vars read is drawn as they are. */
static Drawing choose_drawing(Shorthand *shorthand) {
    if (!shorthand->has_drawing)
        shorthand->drawing = shorthand->instance->group->is_setting_vars ? DRAWS_AT_RESET : DRAWS_ONCE;
    shorthand->has_drawing = true;
    return shorthand->drawing;
}

static Value read_in_mode(const Context *reader, const Symbol *symbol, Mode mode) {
    Shorthand *shorthand = symbol->shorthand;
    Memo *memo = &shorthand->memos[shorthand->instance ? mode : MODE_TOP_LEVEL];
    if (start_memo(reader, memo, symbol)) {
        Scope *scope = shorthand->formula.scope;
        Context context = shorthand->instance
                              ? instance_context(reader->elaborator, shorthand->instance, scope, mode, shorthand->place)
                              : top_level_context(reader->elaborator, scope);
        context.defining = symbol;
        if (shorthand->instance && context.drawing == DRAWS_ONCE)
            context.drawing = choose_drawing(shorthand);
        finish_memo(memo, shorthand->override ? elaborate_override(&context, symbol)
                                              : elaborate_value(&context, shorthand->formula.syntax));
    }
    return memo->value;
}

Value read_shorthand(const Context *context, const Symbol *symbol) {
    Value value = read_in_mode(context, symbol, context->mode);
    return symbol->shorthand->drawing == DRAWS_AT_RESET ? as_drawn_for(context, value) : value;
}

void check_shorthand(const Context *context, const Symbol *symbol, Mode mode) {
    const Memo *memos = symbol->shorthand->memos;
    if (memos[MODE_SETTING].progress == NOT_STARTED && memos[MODE_STEP].progress == NOT_STARTED)
        read_in_mode(context, symbol, mode);
}
