/* Assignments. Code assigns its own vars and locals. To anything of a neuron that is not its own it can only deliver,
 * which is what lets all elements run at once. */
#include "compiler/elaborate/array.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/name.h"
#include "compiler/elaborate/operator.h"
#include "compiler/elaborate/reference.h"
#include "compiler/elaborate/slot.h"
#include "compiler/elaborate/statement.h"

static Expression *delivery_delay(const Context *context, const SyntaxExpression *after) {
    if (!after)
        return build_int(context->builder, 0);
    if (context->group->projection)
        return to_steps(context, elaborate_scalar(context, after), INT32_MAX, "a delay").code;
    reject_features(context, after->span, "delays on the deliveries of a mechanism");
    return NULL;
}

static void deliver(const Context *context, const SyntaxStatement *syntax, Side side, Slot *slot, Block *block) {
    const SyntaxAssignment *assignment = &syntax->assign;
    Value amount = elaborate_scalar(context, assignment->value);
    if (!assignment->is_compound || (assignment->operation != SYNTAX_ADD && assignment->operation != SYNTAX_SUBTRACT)) {
        error_at(context, syntax->span, "a %s cannot assign '%s'; it can only deliver to it",
                 definition_noun(context->instance->definition->kind), slot->member->name);
        hint(context, "deliver with '+=' or '-='");
        return;
    }
    Value destination = slot_type(context, slot);
    if (is_error(destination))
        return;
    const char *what = arena_format(context->arena, "what is delivered to '%s'", slot->member->name);
    amount = expect_type(context, expect_dimension(context, amount, destination.dimension, what), TYPE_DOUBLE, what);
    Expression *operands[] = {amount.code, delivery_delay(context, assignment->after)};
    if (!operands[0] || !operands[1])
        return;
    if (assignment->operation == SYNTAX_SUBTRACT)
        operands[0] = build_unary(context->builder, OPERATION_NEGATE, operands[0]);
    Destination *where = ARENA_NEW(context->arena, Destination);
    *where = (Destination){side, slot->member, locate(context, syntax->span)};
    append_statement(context->builder, block, STATEMENT_DELIVER, 2, operands)->destination = where;
}

static void deliver_to_target(const Context *context, const SyntaxStatement *syntax, Block *block) {
    const Instance *instance = context->instance;
    if (instance->definition->kind == SYNTAX_NEURON) {
        error_at(context, syntax->assign.target->span, "a neuron has no 'target'; a mechanism or a synapse has");
    } else if (instance->target) {
        deliver(context, syntax, context->group->projection ? SIDE_POST : SIDE_HOST, instance->target, block);
    } else if (!instance->arrow) {
        error_at(context, instance->span, "'%s' delivers to its target, but no arrow names one",
                 instance->definition->name.text);
        hint(context, context->group->projection ? "end the arrow at a var or an input, as in '-> cells.v'"
                                                 : "name a var or an input after the mechanism, as in '-> I'");
    }
}

static void deliver_to_field(const Context *context, const SyntaxStatement *syntax, Block *block) {
    const SyntaxExpression *target = syntax->assign.target, *root = path_root(target);
    if (!is_name(root, "host") && !is_name(root, "pre") && !is_name(root, "post")) {
        error_at(context, target->span, "this cannot be assigned: code writes only its own vars");
        hint(context, "a mechanism can deliver to 'host.name', and a synapse to 'pre.name' or 'post.name'");
        return;
    }
    Reference reference = resolve(context, target);
    Slot *slot = expect_destination(context, reference, target->span);
    if (slot)
        deliver(context, syntax, reference.side, slot, block);
}

static Value assigned_value(const Context *context, const SyntaxStatement *syntax, Value old) {
    Value value = elaborate_scalar(context, syntax->assign.value);
    if (!syntax->assign.is_compound)
        return value;
    return apply_operator(context, syntax->span, syntax->assign.operation, old, value);
}

static void assign_var(const Context *context, const SyntaxStatement *syntax, Slot *slot, Block *block) {
    Value var = read_slot(context, slot, false), value = assigned_value(context, syntax, var);
    if (is_error(var))
        return;
    const char *what = arena_format(context->arena, "what is assigned to '%s'", slot->symbol->name);
    value = expect_type(context, expect_dimension(context, value, var.dimension, what), var.code->type, what);
    if (!is_error(value))
        append_assign(context->builder, block, var.code, value.code);
}

static void assign_let(const Context *context, const SyntaxStatement *syntax, const Symbol *symbol, Block *block) {
    if (is_array(symbol->local.value))
        error_at(context, syntax->assign.target->span, "'%s' is an array, and cannot be assigned", symbol->name);
    else if (is_assignable(context, &symbol->local))
        assign_local(context, block, symbol, assigned_value(context, syntax, symbol->local.value));
}

static void reject_assignment(const Context *context, SourceSpan span, const Symbol *symbol) {
    bool is_slot = symbol->kind == SYMBOL_SLOT;
    if (is_slot && slot_kind(symbol->slot) == SYNTAX_VARIABLE_INPUT) {
        error_at(context, span, "'%s' is an input, and cannot be assigned", symbol->name);
        hint(context, "an input holds what was delivered to it; state needs a 'var'");
    } else if (is_slot || symbol->kind == SYMBOL_TOP_LEVEL_PARAM) {
        error_at(context, span, "'%s' is a param, and cannot be assigned", symbol->name);
        hint(context, "to change it during the run, make it a 'var' of the definition");
    } else {
        error_at(context, span, "'%s' cannot be assigned; only a var or a local can", symbol->name);
    }
}

static void assign_name(const Context *context, const SyntaxStatement *syntax, Block *block) {
    const SyntaxExpression *target = syntax->assign.target;
    const Symbol *symbol = look_up(context, target->name);
    if (!symbol) {
        report_unknown_name(context, target);
        if (!syntax->assign.is_compound)
            hint(context, "declare a local with 'let %s = ...', or state with 'var'", target->name);
        elaborate_value(context, syntax->assign.value);
    } else if (syntax->assign.after) {
        error_at(context, syntax->assign.after->span, "only a delivery can come 'after' a delay");
    } else if (symbol->kind == SYMBOL_LOCAL) {
        assign_let(context, syntax, symbol, block);
    } else if (symbol->kind == SYMBOL_SLOT && slot_kind(symbol->slot) == SYNTAX_VARIABLE_VAR) {
        assign_var(context, syntax, symbol->slot, block);
    } else {
        reject_assignment(context, target->span, symbol);
    }
}

void elaborate_assignment(const Context *context, const SyntaxStatement *syntax, Block *block) {
    const SyntaxExpression *target = syntax->assign.target;
    if (target->kind == SYNTAX_NAME && !is_name(target, "target"))
        assign_name(context, syntax, block);
    else if (target->kind == SYNTAX_INDEX)
        error_at(context, target->span, "the elements of an array cannot be assigned");
    else if (context->body->function)
        error_at(context, target->span, "a function can assign only its own locals");
    else if (target->kind == SYNTAX_NAME)
        deliver_to_target(context, syntax, block);
    else
        deliver_to_field(context, syntax, block);
}
