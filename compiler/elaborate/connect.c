/* The built-in connect rules: their arguments, and what each may depend on. */
#include "compiler/elaborate/projection.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/element.h"
#include "compiler/elaborate/expression.h"
#include "compiler/ir/rewrite.h"

#include <inttypes.h>

enum { MAX_ARGUMENTS = 3 };

static const char *const rule_names[] = {
    [RULE_ALL] = "all",
    [RULE_ONE_TO_ONE] = "one_to_one",
    [RULE_PROBABILITY] = "probability",
    [RULE_INDEGREE] = "indegree",
    [RULE_OUTDEGREE] = "outdegree",
    [RULE_TOTAL] = "total",
    [RULE_LIST] = "list",
    NULL,
};

static const struct Signature {
    int required;
    const char *names[MAX_ARGUMENTS + 1]; /* the required ones, `autapses`, and perhaps `repeats` */
    const char *usage;
} signatures[] = {
    [RULE_ALL] = {0, {"autapses"}, "all()"},
    [RULE_ONE_TO_ONE] = {0, {"autapses"}, "one_to_one()"},
    [RULE_PROBABILITY] = {1, {"p", "autapses"}, "probability(p)"},
    [RULE_INDEGREE] = {1, {"k", "autapses", "repeats"}, "indegree(k)"},
    [RULE_OUTDEGREE] = {1, {"k", "autapses", "repeats"}, "outdegree(k)"},
    [RULE_TOTAL] = {1, {"n", "autapses", "repeats"}, "total(n)"},
    [RULE_LIST] = {2, {"sources", "targets", "autapses"}, "list(sources, targets)"},
};

static int find_rule(const Context *context, SyntaxName name) {
    const Symbol *own = find_symbol(file_scope(context->scope)->definitions, name.text);
    if (own && own->declaration.syntax->kind == SYNTAX_DECLARATION_CONNECTIVITY) {
        reject_features(context, name.span, "connectivities of your own");
        return -1;
    }
    if (find_choice(name.text, (const char *[]){"conv2d", "conv2d_transpose", "pool2d", NULL}) >= 0) {
        reject_features(context, name.span, "convolutions and pooling rules");
        return -1;
    }
    return read_choice(context, &(SyntaxExpression){.kind = SYNTAX_NAME, .span = name.span, .name = name.text},
                       "connect rule", rule_names);
}

static bool report_usage(const Context *context, const SyntaxExpression *call, const struct Signature *signature) {
    error_at(context, call->span, "'%s' takes %d argument%s before its options", call->call.function.text,
             signature->required, signature->required == 1 ? "" : "s");
    hint(context, "write %s, and name any option, as in 'autapses = false'", signature->usage);
    return false;
}

static bool match_arguments(const Context *context, const SyntaxExpression *call, const struct Signature *signature,
                            const SyntaxExpression **matched) {
    for (size_t i = 0; i < call->call.arguments.count; i++) {
        const SyntaxArgument *argument = &call->call.arguments.items[i];
        const char *name = argument->name.text;
        if (!name && i >= (size_t)signature->required)
            return report_usage(context, call, signature);
        int position = name ? find_choice(name, signature->names) : (int)i;
        if (position < 0) {
            error_at(context, argument->name.span, "'%s' has no argument '%s'", call->call.function.text, name);
            hint_choices(context, name, "it takes", signature->names);
            return false;
        }
        if (matched[position]) {
            error_at(context, argument->value->span, "'%s' is given twice", signature->names[position]);
            return false;
        }
        matched[position] = argument->value;
    }
    for (int i = 0; i < signature->required; i++)
        if (!matched[i])
            return report_usage(context, call, signature);
    return true;
}

static bool read_flag(const Context *context, const SyntaxExpression *syntax, const char *what, bool *flag) {
    if (!syntax)
        return true;
    Value value =
        expect_type(context, expect_constant(context, elaborate_value(context, syntax), what), TYPE_BOOL, what);
    if (!is_error(value))
        *flag = value.code->literal.integer;
    return !is_error(value);
}

static Value expect_one_for_all(const Context *context, Value value, const char *what) {
    if (is_error(value) ||
        (is_fixed_at(value.code, LEVEL_GROUP) && (!value.extent || is_fixed_at(value.extent->size, LEVEL_GROUP))))
        return value;
    error_at(context, value.span, "%s must be one for the whole projection, so it cannot draw or read 'pre' or 'post'",
             what);
    return ERROR_VALUE;
}

static Value read_number(const Context *context, const SyntaxExpression *syntax, Type type, int64_t high,
                         const char *what) {
    Value value = expect_plain(context, prefer_scalar(context, elaborate_value(context, syntax)), type, what);
    return expect_between(context, is_array(value) ? value : expect_scalar(context, value), 0, high, what);
}

static Value read_chance(const Context *context, const SyntaxExpression *syntax) {
    const Projection *projection = context->group->projection;
    const char *what = "a probability";
    return pick_element(context, read_number(context, syntax, TYPE_DOUBLE, 1, what), pair_index(context),
                        build_int(context->builder, projection->pre.size * projection->post.size), what, "pairs");
}

/* A degree belongs to a neuron, so that is what it draws for. */
static Value read_degree(const Context *outer, const SyntaxExpression *syntax, bool is_incoming) {
    Builder *builder = outer->builder;
    const Builtins *builtins = &outer->elaborator->model->builtins;
    const Projection *projection = outer->group->projection;
    const char *what = is_incoming ? "an indegree" : "an outdegree";
    Context context = *outer;
    context.element = is_incoming ? builtins->post_id : builtins->pre_id;
    Value degree = pick_element(&context, read_number(&context, syntax, TYPE_INT, INT32_MAX, what),
                                build_variable(builder, context.element),
                                build_int(builder, (is_incoming ? projection->post : projection->pre).size), what,
                                is_incoming ? "targets" : "sources");
    if (is_error(degree) ||
        (!reads_variable(builder, degree.code, is_incoming ? builtins->pre_id : builtins->post_id) &&
         !reads_variable(builder, degree.code, builtins->identity)))
        return degree;
    error_at(&context, degree.span, "%s belongs to a %s, so it cannot read '%s' or what is drawn for each synapse",
             what, is_incoming ? "target" : "source", is_incoming ? "pre" : "post");
    return ERROR_VALUE;
}

static Value read_total(const Context *context, const SyntaxExpression *syntax) {
    const char *what = "the total";
    return expect_one_for_all(context, expect_scalar(context, read_number(context, syntax, TYPE_INT, INT64_MAX, what)),
                              what);
}

static Value read_ids(const Context *context, const SyntaxExpression *syntax, const Slice *slice, const char *what) {
    Value ids = expect_one_for_all(context, elaborate_array(context, syntax), "a list");
    return expect_between(context, expect_plain(context, ids, TYPE_INT, what), 0, slice->size - 1, what);
}

/* Gives the length. */
static Value read_list(const Context *context, const SyntaxExpression *const *arguments, Rule *rule) {
    Builder *builder = context->builder;
    const Projection *projection = context->group->projection;
    Value sources = read_ids(context, arguments[0], &projection->pre, "the id of a source");
    Value targets = read_ids(context, arguments[1], &projection->post, "the id of a target");
    if (is_error(sources) || is_error(targets))
        return ERROR_VALUE;
    Expression *ordinal = build_variable(builder, context->elaborator->model->builtins.ordinal);
    rule->source = element_at(context, sources, ordinal);
    rule->target = element_at(context, targets, ordinal);
    Expression *is_paired = build_binary(builder, OPERATION_EQUAL, sources.extent->size, targets.extent->size);
    return plain_value(require(context, targets.span, is_paired, sources.extent->size, targets.extent->size,
                               "a list needs as many targets as sources, but there are {} targets"));
}

static bool check_equal_sizes(const Context *context, SourceSpan span) {
    const Projection *projection = context->group->projection;
    if (projection->pre.size != projection->post.size)
        error_at(context, span,
                 "'one_to_one' needs ends of one size, but they have %" PRId64 " and %" PRId64 " neurons",
                 projection->pre.size, projection->post.size);
    return projection->pre.size == projection->post.size;
}

static bool read_amount(const Context *context, const SyntaxExpression *const *arguments, Rule *rule) {
    switch (rule->kind) {
    case RULE_ALL: return true;
    case RULE_ONE_TO_ONE: return check_equal_sizes(context, rule->span);
    case RULE_PROBABILITY: rule->amount = read_chance(context, arguments[0]).code; break;
    case RULE_INDEGREE:
    case RULE_OUTDEGREE: rule->amount = read_degree(context, arguments[0], rule->kind == RULE_INDEGREE).code; break;
    case RULE_TOTAL: rule->amount = read_total(context, arguments[0]).code; break;
    case RULE_LIST: rule->amount = read_list(context, arguments, rule).code; break;
    }
    if (rule->amount)
        check_at_start_up(context, rule->amount);
    return rule->amount != NULL;
}

bool elaborate_rule(const Context *outer, Group *group) {
    Rule *rule = &group->projection->rule;
    *rule = (Rule){.kind = RULE_ALL, .span = group->span, .has_autapses = true, .has_repeats = true};
    const SyntaxExpression *call = group->instance->options[OPTION_CONNECT].syntax;
    if (!call)
        return !group->instance->lacks_settings;
    Context context = option_context(outer->elaborator, group->instance, OPTION_CONNECT, MODE_SETTING);
    context.members = MEMBERS_LAST;
    int kind = find_rule(&context, call->call.function);
    const SyntaxExpression *arguments[MAX_ARGUMENTS + 1] = {0};
    if (kind < 0 || !match_arguments(&context, call, &signatures[kind], arguments))
        return false;
    rule->kind = (RuleKind)kind;
    rule->span = call->span;
    size_t error_count = context.diagnostics->error_count;
    const SyntaxExpression *const *flags = arguments + signatures[kind].required;
    bool is_valid = read_flag(&context, flags[0], "'autapses'", &rule->has_autapses);
    is_valid &= read_flag(&context, flags[1], "'repeats'", &rule->has_repeats);
    is_valid &= read_amount(&context, arguments, rule);
    return is_valid && context.diagnostics->error_count == error_count;
}
