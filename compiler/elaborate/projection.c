/* The ends, the delay and the handlers of a projection, and which synapses are supported: those that keep no state. */
#include "compiler/elaborate/projection.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/element.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/population.h"
#include "compiler/elaborate/reference.h"
#include "compiler/elaborate/settings.h"
#include "compiler/elaborate/slot.h"
#include "compiler/elaborate/statement.h"

static Reference resolve_end(const Context *context, const SyntaxExpression *path) {
    Reference end = resolve(context, path);
    if (end.group && !end.group->population) {
        error_at(context, path->span, "'%s' is a projection, but a projection runs between populations",
                 end.group->name);
        return (Reference){0};
    }
    return end.instance ? end : (Reference){0};
}

static Reference resolve_source(const Context *context, const SyntaxExpression *path) {
    Reference source = resolve_end(context, path);
    if (!source.group || (!source.member && source.instance == source.group->instance))
        return source;
    error_at(context, path->span, "a projection starts at a population or a slice of one, with no member after it");
    hint(context, "a synapse hears of spikes in 'on pre', and of other events in 'on pre.name'");
    return (Reference){0};
}

static bool make_instance(const Context *context, Group *group) {
    const SyntaxProjection *syntax = &group->syntax->projection;
    Reference source = resolve_source(context, syntax->source), target = resolve_end(context, syntax->target);
    bool has_arrow = target.group && (target.member || target.instance != target.group->instance);
    Slot *slot = has_arrow ? expect_destination(context, target, syntax->target->span) : NULL;
    SyntaxName definition = syntax->synapse.text ? syntax->synapse : (SyntaxName){"Static", group->span};
    Instance *instance = new_instance(context, group, SYNTAX_SYNAPSE, definition, "", group->span);
    if (!source.group || !target.group || !instance)
        return false;
    group->instance = instance;
    group->ends[SIDE_PRE] = source.group;
    group->ends[SIDE_POST] = target.group;
    group->projection->pre = source.slice;
    group->projection->post = target.slice;
    instance->arrow = has_arrow ? syntax->target : NULL;
    instance->target = slot;
    return true;
}

static bool is_var(const SyntaxMember *member) {
    return member->kind == SYNTAX_MEMBER_VARIABLE && member->variable.kind == SYNTAX_VARIABLE_VAR;
}

/* What the storage cannot hold, or NULL. */
static const char *find_misfit(const Group *group, Storage storage) {
    const Rule *rule = &group->projection->rule;
    SyntaxMembers members = group->instance->definition->members;
    for (size_t i = 0; i < members.count; i++)
        if (is_var(members.items[i]) && storage >= STORAGE_BITMASK)
            return "a synapse that has vars";
    if (storage == STORAGE_SPARSE || !group->has_rule)
        return NULL;
    if (storage == STORAGE_PROCEDURAL)
        return rule->kind == RULE_INDEGREE ? "the synapses of 'indegree'"
               : rule->kind == RULE_LIST   ? "the synapses of a 'list'"
                                           : NULL;
    bool is_drawn = rule->kind == RULE_INDEGREE || rule->kind == RULE_OUTDEGREE || rule->kind == RULE_TOTAL;
    return is_drawn && rule->has_repeats ? "synapses that are drawn with repeats" : NULL;
}

/* Gives false for one that can never hold these synapses. */
static bool check_storage(const Context *context, const Group *group) {
    static const char *const names[] = {"sparse", "dense", "bitmask", "procedural", NULL};
    const SyntaxExpression *syntax = group->instance->options[OPTION_STORAGE].syntax;
    int storage = syntax ? read_choice(context, syntax, "storage", names) : STORAGE_SPARSE;
    if (storage <= STORAGE_SPARSE)
        return true;
    const char *misfit = find_misfit(group, (Storage)storage);
    if (misfit)
        error_at(context, syntax->span, "%s storage cannot hold %s", names[storage], misfit);
    else
        reject_features(context, syntax->span, "storages other than 'sparse'");
    hint(context, "leave 'storage' out, and the compiler chooses");
    return misfit == NULL;
}

static const char *find_unsupported(const SyntaxMember *member) {
    if (is_var(member))
        return "synapses with vars";
    if (member->kind == SYNTAX_MEMBER_EQUATION)
        return "synapses with equations";
    if (member->kind == SYNTAX_MEMBER_PRE || member->kind == SYNTAX_MEMBER_POST)
        return "synapses with 'pre' or 'post' blocks";
    if (member->kind == SYNTAX_MEMBER_HANDLER && is_name(member->handler.trigger, "step"))
        return "synapses with 'on step'";
    if (member->kind == SYNTAX_MEMBER_HANDLER && is_name(path_root(member->handler.trigger), "post"))
        return "synapses with 'on post'";
    return NULL;
}

static bool is_supported(const Context *context, const Instance *synapse) {
    for (Option option = OPTION_BACK_DELAY; option <= OPTION_MAX_AFTER; option++)
        if (synapse->options[option].syntax)
            reject_features(context, synapse->options[option].syntax->span,
                            arena_format(context->arena, "projections with '%s'", option_name(option, SYNTAX_SYNAPSE)));
    SyntaxMembers members = synapse->definition->members;
    for (size_t i = 0; i < members.count; i++) {
        const char *features = find_unsupported(members.items[i]);
        if (features) {
            reject_features(context, members.items[i]->span, features);
            return false;
        }
    }
    return true;
}

Value projection_delay(const Context *reader) {
    Group *group = reader->group;
    const SyntaxExpression *syntax = group->instance->options[OPTION_DELAY].syntax;
    if (!syntax)
        return plain_value(build_int(reader->builder, 0));
    if (start_memo(reader, &group->delay, &(Symbol){.name = "delay", .span = syntax->span})) {
        Context context = option_context(reader->elaborator, group->instance, OPTION_DELAY, MODE_SETTING);
        Value time = prefer_scalar(&context, elaborate_value(&context, syntax));
        Value steps = own_element(&context, to_steps(&context, time, INT32_MAX, "a delay"), "the delay");
        if (!is_error(steps))
            check_at_start_up(&context, steps.code);
        finish_memo(&group->delay, steps);
    }
    return group->delay.value;
}

static Event *resolve_trigger(const Context *context, const SyntaxExpression *trigger) {
    if (!is_name(path_root(trigger), "pre")) {
        error_at(context, trigger->span, "a synapse has no event of its own to handle");
        hint(context, "write 'on pre' for its source's spikes, or 'on pre.name' for another event of it");
        return NULL;
    }
    if (trigger->kind != SYNTAX_NAME)
        return expect_event(context, resolve(context, trigger), trigger->span);
    SyntaxName spike = {"spike", context->group->syntax->projection.source->span};
    return expect_event(context, resolve_member(context, neuron_at(context, SIDE_PRE), spike), spike.span);
}

static void elaborate_handlers(const Context *outer, Instance *synapse) {
    SyntaxMembers members = synapse->definition->members;
    for (size_t i = 0; i < members.count; i++) {
        if (members.items[i]->kind != SYNTAX_MEMBER_HANDLER)
            continue;
        Context context = instance_context(outer->elaborator, synapse, synapse->members, MODE_STEP, "on pre");
        Handler handler = {.event = resolve_trigger(&context, members.items[i]->handler.trigger)};
        elaborate_handler(&context, members.items[i]->handler.body, &handler.body);
        LIST_PUSH(context.arena, &synapse->group->projection->handlers, handler);
    }
}

void elaborate_projection(const Context *outer, Group *group) {
    if (!make_instance(outer, group))
        return;
    Instance *synapse = group->instance;
    apply_settings(outer, synapse, group->syntax->projection.settings);
    group->is_settled = true;
    Context context = instance_context(outer->elaborator, synapse, synapse->members, MODE_SETTING, "");
    group->rule_progress = STARTED;
    group->has_rule = elaborate_rule(&context, group);
    group->rule_progress = FINISHED;
    read_method(&context, synapse);
    if (!check_storage(&context, group) || !is_supported(&context, synapse)) {
        group->instance = NULL;
        return;
    }
    complete_slots(&context, synapse);
    group->projection->delay = projection_delay(&context).code;
    elaborate_handlers(&context, synapse);
    complete_unread(&context, synapse);
    LIST_PUSH(context.arena, &context.elaborator->model->projections, group->projection);
}
