/* Finds whether a value differs between elements, and whether between instances. */
#include "compiler/lower/cells.h"

enum { VARIES_BY_BOTH = VARIES_BY_ELEMENT | VARIES_BY_INSTANCE };

Variances new_variances(const Lowering *lowering) {
    Map empty = {.arena = lowering->builder->arena};
    return (Variances){lowering, empty, empty};
}

static int *entry_of(Map *map, const void *key) {
    int *entry = map_get_pointer(map, key);
    if (!entry)
        map_put_pointer(map, key, entry = ARENA_NEW(map->arena, int));
    return entry;
}

static int variance_of_variable(Variances *variances, const Variable *variable) {
    const Builtins *builtins = &variances->lowering->model->builtins;
    if (variable->serial != 0)
        return *entry_of(&variances->locals, variable);
    if (variable == builtins->instance)
        return VARIES_BY_INSTANCE;
    if (variable == builtins->step || variable == builtins->time || variable == builtins->running_step ||
        variable == builtins->setting_step || variable == builtins->synapse_count)
        return 0;
    return variable->binding == BINDING_STEP ? VARIES_BY_BOTH : VARIES_BY_ELEMENT;
}

static int variance_of_statements(Variances *variances, Block block) {
    int variance = 0;
    for (size_t i = 0; i < block.count; i++) {
        for (int k = 0; k < block.items[i]->operand_count; k++)
            variance |= variance_of(variances, block.items[i]->operands[k]);
        variance |= variance_of_statements(variances, block.items[i]->body) |
                    variance_of_statements(variances, block.items[i]->otherwise);
    }
    return variance;
}

static int variance_of_reduction(const Expression *reduction, int operand) {
    if (reduction->operand_count == 0)
        operand = ((const Reduced *)reduction->reduction)->variance;
    Axis axis = reduction->reduction->axis;
    return axis == AXIS_GROUP   ? operand & VARIES_BY_INSTANCE
           : axis == AXIS_BATCH ? operand & VARIES_BY_ELEMENT
                                : operand | VARIES_BY_ELEMENT;
}

static int variance_by_kind(Variances *variances, const Expression *expression) {
    static const int of_scope[] = {
        [SCOPE_EACH] = VARIES_BY_BOTH, [SCOPE_SHARED] = VARIES_BY_ELEMENT, [SCOPE_GLOBAL] = VARIES_BY_INSTANCE};
    int variance = 0;
    for (int i = 0; i < expression->operand_count; i++)
        variance |= variance_of(variances, expression->operands[i]);
    ExpressionKind kind = expression->kind;
    if (kind == EXPRESSION_VARIABLE)
        return variance_of_variable(variances, expression->variable);
    if (kind == EXPRESSION_OWN)
        return of_scope[expression->array->scope];
    if (kind == EXPRESSION_BLOCK)
        return variance_of_statements(variances, expression->block.body);
    if (kind == EXPRESSION_REDUCTION)
        return variance_of_reduction(expression, variance);
    if (kind == EXPRESSION_FOREIGN)
        return (expression->foreign->relation == RELATION_INDEXED ? variance : VARIES_BY_ELEMENT) |
               (variance_of(variances, expression->foreign->value) & VARIES_BY_INSTANCE);
    return kind == EXPRESSION_CONNECTED ? variance | VARIES_BY_ELEMENT : variance;
}

int variance_of(Variances *variances, Expression *expression) {
    if (is_fixed_at(expression, BINDING_GROUP))
        return 0;
    if (!map_get_pointer(&variances->seen, expression)) {
        int variance = variance_by_kind(variances, expression);
        *entry_of(&variances->seen, expression) =
            variances->lowering->model->has_batch ? variance : variance & VARIES_BY_ELEMENT;
    }
    return *entry_of(&variances->seen, expression);
}

bool varies_by_instance(const Lowering *lowering, Expression *expression) {
    Variances variances = new_variances(lowering);
    return lowering->model->has_batch && (variance_of(&variances, expression) & VARIES_BY_INSTANCE);
}

/* Gives -1 if there is no break. */
static int variance_of_breaks(Variances *variances, Block block) {
    int variance = -1;
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        int inner[2] = {statement->kind == STATEMENT_BREAK ? 0 : -1, -1};
        if (statement->kind == STATEMENT_IF) {
            inner[0] = variance_of_breaks(variances, statement->body);
            inner[1] = variance_of_breaks(variances, statement->otherwise);
        }
        for (int k = 0; k < 2; k++)
            if (inner[k] >= 0)
                variance = (variance < 0 ? 0 : variance) | inner[k] | variance_of_control(variances, statement);
    }
    return variance;
}

int variance_of_control(Variances *variances, const Statement *statement) {
    int variance = is_loop(statement) ? variance_of_breaks(variances, statement->body) : 0;
    variance = variance < 0 ? 0 : variance;
    for (int k = 0; k < statement->operand_count; k++)
        variance |= variance_of(variances, statement->operands[k]);
    return variance;
}

static bool widen_locals(Variances *variances, Block block, int control) {
    bool has_changed = false;
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        int variance = control | variance_of_control(variances, statement);
        const Variable *local = variable_set_by(statement);
        if (local) {
            int *known = entry_of(&variances->locals, local);
            has_changed |= (*known | variance) != *known;
            *known |= variance;
        }
        has_changed |= widen_locals(variances, statement->body, variance);
        has_changed |= widen_locals(variances, statement->otherwise, variance);
    }
    return has_changed;
}

void infer_variances(Variances *variances, Block block) {
    do
        variances->seen = (Map){.arena = variances->seen.arena};
    while (widen_locals(variances, block, 0));
}
