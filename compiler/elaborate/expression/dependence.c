/* Walks code for the placeholders and the state that it reads. */
#include "compiler/elaborate/expression/dependence.h"

#include "compiler/elaborate/base/report.h"
#include "compiler/elaborate/group/instance.h"
#include "compiler/ir/rewrite.h"

typedef struct {
    Rewriter rewriter;
    const Elaborator *elaborator;
    unsigned found;
} Search;

static unsigned variable_dependence(const Elaborator *elaborator, const Variable *variable) {
    const Builtins *builtins = &elaborator->model->builtins;
    if (variable == builtins->instance)
        return BY_INSTANCE;
    if (variable == builtins->pre_id || variable == builtins->post_id)
        return variable == builtins->pre_id ? BY_SOURCE : BY_TARGET;
    if (variable == builtins->ordinal)
        return BY_ENTRY;
    if (variable == builtins->synapse_index || variable == builtins->synapse_count)
        return BY_INDEX;
    if (variable->serial != 0)
        return map_get_pointer(&elaborator->element_locals, variable) ? BY_LOCAL : 0;
    bool is_common = variable == builtins->step || variable == builtins->time || variable == builtins->running_step ||
                     variable == builtins->setting_step || variable->binding <= BINDING_GROUP;
    return is_common ? 0 : BY_SELF;
}

static unsigned relation_dependence(Relation relation) {
    switch (relation) {
    case RELATION_PRE: return BY_SOURCE;
    case RELATION_POST: return BY_TARGET;
    case RELATION_SAME:
    case RELATION_TRANSPOSED: return BY_SELF;
    case RELATION_INDEXED: break;
    }
    return 0;
}

static Expression *look_at(Rewriter *rewriter, Expression *code) {
    Search *search = (Search *)rewriter;
    if (is_fixed_at(code, BINDING_GROUP) || (code->kind == EXPRESSION_REDUCTION && code->reduction->axis == AXIS_GROUP))
        return code;
    if (code->kind == EXPRESSION_VARIABLE)
        search->found |= variable_dependence(search->elaborator, code->variable);
    else if (code->kind == EXPRESSION_FOREIGN)
        search->found |= relation_dependence(code->foreign->relation);
    else if (code->kind == EXPRESSION_REDUCTION && code->reduction->axis != AXIS_BATCH)
        search->found |= BY_SELF;
    else if (code->kind == EXPRESSION_OWN)
        search->found |= code->array->scope == SCOPE_GLOBAL ? 0 : BY_SELF;
    return rewrite_operands(rewriter, code);
}

unsigned find_dependence(const Context *context, Expression *code) {
    Search search = {new_rewriter(context->builder, look_at), context->elaborator, 0};
    look_at(&search.rewriter, code);
    spend_work(context, context->call_site, (int64_t)search.rewriter.seen.count);
    return search.found;
}

typedef struct {
    Rewriter rewriter;
    const Context *context;
    SourceSpan span;
} RowRefusal;

/* Only pick_element chooses between a synapse's place in its list and 0, by whether the data gave one value. */
static Expression *refuse_row(Rewriter *rewriter, Expression *code) {
    const RowRefusal *refusal = (const RowRefusal *)rewriter;
    bool is_choice = code->kind == EXPRESSION_OPERATION && code->operation == OPERATION_SELECT;
    if (!is_choice || code->operands[2]->kind != EXPRESSION_VARIABLE ||
        code->operands[2]->variable != refusal->context->elaborator->model->builtins.ordinal)
        return rewrite_operands(rewriter, code);
    return require(refusal->context, refusal->span, code->operands[0], code->operands[1], NULL,
                   "a setting is a row of data, which has values only for the first synapses");
}

bool goes_by_order(const Context *context, SourceSpan span, Expression **setting, unsigned order) {
    if (!*setting || !(find_dependence(context, *setting) & order))
        return false;
    RowRefusal refusal = {new_rewriter(context->builder, refuse_row), context, span};
    Expression *single = rewrite(&refusal.rewriter, *setting);
    if (find_dependence(context, single) & order)
        return true;
    *setting = single;
    return false;
}

void forbid_dependence(Context *context, unsigned forbidden, const char *restricted_code) {
    context->forbidden |= forbidden;
    context->restricted_code = restricted_code;
}

bool check_dependence(const Context *context, SourceSpan span, Expression *code) {
    if (!context->forbidden || context->reach == REACH_NEVER)
        return true;
    unsigned found = find_dependence(context, code) & context->forbidden;
    if (!found)
        return true;
    const char *things = found == BY_INSTANCE         ? "the instances of the batch"
                         : found == BY_SOURCE         ? "sources"
                         : found == BY_TARGET         ? "targets"
                         : context->group->population ? "neurons"
                                                      : "synapses";
    error_at(context, span, "%s cannot read this, which differs between %s", context->restricted_code, things);
    return false;
}
