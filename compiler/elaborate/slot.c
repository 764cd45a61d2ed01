/* A param is its formula. A var is that before the first step, and a cell of its state from then on. An input is what
 * arrived, plus the outputs that are aimed at it. */
#include "compiler/elaborate/slot.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/call.h"
#include "compiler/elaborate/dependence.h"
#include "compiler/elaborate/element.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/grid.h"
#include "compiler/elaborate/infinity.h"

#include <string.h>

static const char *describe_slot(const Context *context, const Slot *slot) {
    return arena_format(context->arena, "%s '%s'", strchr(describe_symbol(slot->symbol), ' ') + 1, slot->symbol->name);
}

static bool check_annotation(const Context *context, Slot *slot) {
    const SyntaxVariable *syntax = slot->syntax;
    if (!read_annotation(context, syntax->annotation, &slot->annotation))
        return false;
    if (slot->annotation.is_array && syntax->kind != SYNTAX_VARIABLE_PARAM) {
        error_at(context, syntax->name.span, "%s holds one value; only a param can be an array",
                 describe_slot(context, slot));
        return false;
    }
    if (slot->annotation.type != TYPE_DOUBLE && syntax->kind == SYNTAX_VARIABLE_INPUT) {
        error_at(context, syntax->name.span, "input '%s' sums what is delivered to it, so it is a real",
                 syntax->name.text);
        return false;
    }
    return true;
}

static const char *slot_key(const Context *context, const Slot *slot) {
    const Instance *instance = slot->instance;
    return arena_format(context->arena, "%s %s%s", instance->group->name, instance->prefix, slot->symbol->name);
}

static void classify_state(const Context *context, const Slot *slot, Dimension dimension) {
    if (is_time(dimension))
        note_time_state(context, slot->member->state, slot_key(context, slot));
}

bool demand_cell(const Context *context, const Slot *slot) {
    if (!slot->member)
        note_written(context, slot_key(context, slot));
    return slot->member != NULL;
}

static bool has_state(const Context *context, const Slot *slot) {
    if (slot_kind(slot) != SYNTAX_VARIABLE_PARAM)
        return slot_kind(slot) != SYNTAX_VARIABLE_REF;
    return context->elaborator->findings->written.count > 0 && is_written(context, slot_key(context, slot));
}

static Array *new_state(const Context *context, const Slot *slot) {
    const Population *population = slot->instance->group->population;
    SyntaxVariableKind kind = slot_kind(slot);
    Array *state = new_array(context->builder, ARRAY_OWNED, slot->member->name, slot->annotation.type,
                             population ? population->size : 0);
    state->grain = kind == SYNTAX_VARIABLE_VAR      ? GRAIN_EACH
                   : kind == SYNTAX_VARIABLE_GLOBAL ? GRAIN_GLOBAL
                                                    : GRAIN_SHARED;
    return state;
}

void join_group(const Context *context, Slot *slot) {
    if (slot->whole.progress == FINISHED || !has_state(context, slot))
        return;
    const Instance *instance = slot->instance;
    Member *member = slot->member = ARENA_NEW(context->arena, Member);
    member->name = arena_format(context->arena, "%s%s", instance->prefix, slot->symbol->name);
    member->span = is_users(slot->symbol->span) ? slot->symbol->span : instance->span;
    member->kind = instance->update                           ? MEMBER_OF_RULE
                   : slot_kind(slot) == SYNTAX_VARIABLE_PARAM ? MEMBER_PARAM
                                                              : MEMBER_VAR;
    member->guest = instance->guest;
    if (instance->guest)
        LIST_PUSH(context->arena, &instance->guest->members, member);
    if (slot_kind(slot) != SYNTAX_VARIABLE_INPUT) {
        member->state = new_state(context, slot);
    } else {
        member->arrived = new_placeholder(context->builder, member->name, TYPE_DOUBLE, LEVEL_STEP);
        finish_memo(&slot->whole, (Value){.code = build_variable(context->builder, member->arrived),
                                          .dimension = fixed_dimension(slot->annotation.dimension)});
    }
    LIST_PUSH(context->arena, members_of(instance->group), member);
}

void declare_slot(const Context *context, const SyntaxVariable *syntax, bool is_valid) {
    Symbol *symbol = declare_symbol(context, context->scope, SYMBOL_SLOT, syntax->name);
    Slot *slot = symbol->slot = ARENA_NEW(context->arena, Slot);
    *slot = (Slot){.symbol = symbol, .syntax = syntax, .instance = context->instance};
    if (!is_valid || !check_annotation(context, slot))
        finish_memo(&slot->whole, ERROR_VALUE);
    else if (!context->instance->update)
        join_group(context, slot);
}

static Formula default_formula(const Slot *slot) { return (Formula){slot->syntax->value, slot->instance->members}; }

static Context formula_context(const Context *reader, const Slot *slot, Formula formula) {
    Context context =
        instance_context(reader->elaborator, slot->instance, formula.scope, MODE_SETTING, slot->symbol->name);
    context.defining = slot->symbol;
    if (slot_kind(slot) == SYNTAX_VARIABLE_VAR || slot_kind(slot) == SYNTAX_VARIABLE_GLOBAL)
        context.drawing = DRAWS_AT_RESET;
    if (shares_kernel(context.group))
        bar(&context, BY_ENDS, "a member that the synapses of a convolution share");
    if (slot_kind(slot) == SYNTAX_VARIABLE_SHARED)
        bar(&context, BY_INSTANCE, "a shared var");
    if (slot_kind(slot) == SYNTAX_VARIABLE_GLOBAL) {
        bar(&context, BY_ELEMENT, "a global var");
        context.drawn_for = FOR_GROUP;
    }
    return context;
}

static Context slot_context(const Context *reader, const Slot *slot) {
    return formula_context(reader, slot, slot->setting.syntax ? slot->setting : default_formula(slot));
}

/* A default that is set aside still gives the dimension. */
static Value match_default(const Context *context, const Slot *slot, Value setting) {
    Context unused = formula_context(context, slot, default_formula(slot));
    unused.reach = REACH_NEVER;
    Value standard = elaborate_value(&unused, slot->syntax->value);
    if (is_error(standard))
        return ERROR_VALUE;
    return expect_dimension(context, setting, standard.dimension, describe_slot(context, slot));
}

static void report_unset(const Context *context, const Slot *slot) {
    if (slot->instance->lacks_settings)
        return;
    error_at(context, slot->instance->span, "%s of '%s' has no default, and must be set", describe_slot(context, slot),
             slot->instance->definition->name.text);
    hint(context, "set it in braces, as in '{ %s = ... }'", slot->symbol->name);
}

static Value elaborate_formula(const Context *context, Slot *slot) {
    const SyntaxExpression *standard = slot->syntax->value, *setting = slot->setting.syntax;
    if (!setting && !standard) {
        report_unset(context, slot);
        return ERROR_VALUE;
    }
    Annotation annotation = slot->annotation;
    const char *what = describe_slot(context, slot);
    const SyntaxExpression *syntax = setting ? setting : standard;
    Value value = annotation.is_array ? elaborate_array(context, syntax)
                                      : prefer_scalar(context, elaborate_value(context, syntax));
    if (slot_kind(slot) == SYNTAX_VARIABLE_GLOBAL)
        value = expect_scalar(context, value);
    value = expect_dimension(context, value, annotation.dimension, what);
    if (!is_error(value) && setting && standard && annotation.dimension.is_free) {
        /* The members that the default reads may be set from this one, as in `v = ...; v_rest = v`. */
        slot->awaits_default = !value.dimension.is_free && mentions_any(standard, slot->instance->members);
        if (!slot->awaits_default)
            value = match_default(context, slot, value);
    }
    if (!setting || slot->member)
        value.dimension.is_free &= annotation.is_array;
    return annotation.is_array ? value : expect_type(context, value, annotation.type, what);
}

static Value whole_value(const Context *reader, Slot *slot) {
    Symbol blamed = {.name = slot->symbol->name,
                     .span = slot->setting.syntax ? slot->setting.syntax->span : slot->symbol->span};
    if (start_memo(reader, &slot->whole, &blamed)) {
        Context context = slot_context(reader, slot);
        finish_memo(&slot->whole, elaborate_formula(&context, slot));
    }
    return slot->whole.value;
}

static Value own_value(const Context *reader, Slot *slot) {
    Value whole = whole_value(reader, slot);
    if (is_error(whole) || !whole.extent || slot->annotation.is_array)
        return whole;
    if (start_memo(reader, &slot->own, slot->symbol)) {
        Context context = slot_context(reader, slot);
        size_t error_count = context.diagnostics->error_count;
        finish_memo(&slot->own, own_element(&context, whole, describe_slot(&context, slot)));
        if (context.diagnostics->error_count > error_count && slot_kind(slot) == SYNTAX_VARIABLE_PARAM &&
            is_users(slot->symbol->span))
            hint(&context, "for a table that all elements share, declare 'param %s: array'", slot->symbol->name);
    }
    return slot->own.value;
}

Value slot_type(const Context *context, Slot *slot) { return own_value(context, slot); }

Value elaborate_output(const Context *reader, Instance *mechanism) {
    Context context = instance_context(reader->elaborator, mechanism, mechanism->members, MODE_STEP, "output");
    Value output = elaborate_scalar(&context, mechanism->output);
    const Slot *input = mechanism->target;
    if (!input)
        return output;
    const char *what = arena_format(context.arena, "an output aimed at '%s'", input->member->name);
    if (!is_users(mechanism->output->span))
        output.span = mechanism->arrow->span;
    return expect_type(&context, expect_dimension(&context, output, input->whole.value.dimension, what), TYPE_DOUBLE,
                       what);
}

static Value read_input(const Context *context, Slot *slot) {
    if (!start_memo(context, &slot->sum, slot->symbol))
        return slot->sum.value;
    Value sum = slot->whole.value;
    for (size_t i = 0; i < slot->outputs.count; i++) {
        Value output = elaborate_output(context, slot->outputs.items[i]);
        if (!is_error(output) && !is_error(sum))
            sum.code = build_add(context->builder, sum.code, output.code);
    }
    finish_memo(&slot->sum, sum);
    return sum;
}

/* No reset touches a global var. */
static Value first_value(const Context *reader, const Slot *slot, Value value) {
    Context context = *reader;
    if (slot_kind(slot) == SYNTAX_VARIABLE_GLOBAL)
        context.drawing = DRAWS_ONCE;
    return as_drawn_for(&context, value);
}

Value read_slot(const Context *context, Slot *slot, bool wants_array) {
    if (slot_kind(slot) == SYNTAX_VARIABLE_INPUT)
        return read_input(context, slot);
    bool is_cell = slot->member && context->mode == MODE_STEP;
    if (wants_array && slot_kind(slot) == SYNTAX_VARIABLE_PARAM && !is_cell) {
        slot->is_read_whole = true;
        return whole_value(context, slot);
    }
    Value value = own_value(context, slot);
    if (is_error(value) || !is_cell)
        return slot->member ? first_value(context, slot, value) : value;
    classify_state(context, slot, value.dimension);
    return (Value){.code = build_own(context->builder, slot->member->state), .dimension = value.dimension};
}

void complete_slot(const Context *reader, Slot *slot) {
    if (slot_kind(slot) == SYNTAX_VARIABLE_REF)
        return;
    Value value = whole_value(reader, slot);
    if (slot->awaits_default && !is_error(value)) {
        Context context = slot_context(reader, slot);
        slot->whole.value = match_default(&context, slot, value);
    }
    if (!slot->member)
        return;
    value = own_value(reader, slot);
    slot->member->unit = unit_text(reader->arena, value.dimension);
    if (!slot->member->state || is_error(value))
        return;
    classify_state(reader, slot, value.dimension);
    slot->member->initial = value.code;
    note_given_value(reader, slot->member, value.code);
    if (slot_kind(slot) == SYNTAX_VARIABLE_PARAM && find_dependence(reader, value.code) & BY_INSTANCE)
        slot->member->state->grain = GRAIN_EACH;
}

/* An array that is neither indexed nor declared as one has a value for each element, even if nothing reads it. */
void check_unread_slot(const Context *reader, Slot *slot) {
    Context context = slot_context(reader, slot);
    if (slot_kind(slot) == SYNTAX_VARIABLE_INPUT) {
        read_input(&context, slot);
    } else if (slot_kind(slot) == SYNTAX_VARIABLE_PARAM) {
        Value value = slot->is_read_whole ? slot->whole.value : own_value(&context, slot);
        if (is_error(value))
            return;
        check_at_start_up(&context, value.extent ? value.extent->size : value.code);
        if (context.group->projection && !slot->member && !value.extent && !slot->instance->update)
            LIST_PUSH(context.arena, &context.group->projection->formulas,
                      (NamedFormula){slot->symbol->name, unit_text(context.arena, value.dimension), value.code});
        /* Rewiring moves synapses, so they must carry what they would have looked up by their place. */
        if (context.group->is_rewired && !value.extent && find_dependence(&context, value.code) & BY_ORDER)
            demand_cell(&context, slot);
    }
}
