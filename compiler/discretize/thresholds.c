/* Finds the vars that events and the branches of `on step` test, for the integrators that take sub-steps. */
#include "compiler/discretize/discretize.h"

/* Spike schedules are looked up after the equations. */
static bool reads_spike_schedule(const Population *population, const Uses *condition) {
    for (size_t i = 0; i < population->spike_schedules.count; i++)
        if (is_used(condition, population->spike_schedules.items[i]->is_due))
            return true;
    return false;
}

/* Whether the first new value of the var is made without its old one, directly or through locals. */
static bool overwrites(Arena *arena, Block body, const Array *state) {
    Uses sources = new_uses(arena);
    for (size_t i = body.count; i-- > 0;) {
        const Statement *statement = body.items[i];
        Expression *const *operands = statement->operands;
        if (statement->kind == STATEMENT_ASSIGN && operands[0]->kind == EXPRESSION_OWN && operands[0]->array == state)
            sources = uses_of_expression(arena, operands[1]);
        else if (statement->kind == STATEMENT_DECLARE && is_used(&sources, statement->variable))
            add_expression_uses(&sources, operands[0]);
    }
    return !is_used(&sources, state);
}

static void add_thresholds(const Discretizer *discretizer, const Population *population, ThresholdList *thresholds,
                           Expression *condition, Block body, bool is_spike) {
    Builder *builder = discretizer->builder;
    Uses reads = uses_of_expression(builder->arena, condition), writes = uses_of_block(builder->arena, body);
    bool is_testable = !condition->may_fail && !condition->oldest_local && !reads_spike_schedule(population, &reads);
    if (is_spike)
        condition =
            build_and(builder, build_not(builder, build_variable(builder, discretizer->model->builtins.is_refractory)),
                      condition);
    for (size_t k = 0; k < reads.cells.count; k++) {
        const Array *state = reads.cells.items[k];
        bool resets = is_testable && is_assigned(&writes, state);
        LIST_PUSH(builder->arena, thresholds,
                  (Threshold){state, resets ? condition : NULL, is_spike,
                              resets && is_spike && overwrites(builder->arena, body, state)});
    }
}

ThresholdList list_thresholds(const Discretizer *discretizer, const Population *population) {
    ThresholdList thresholds = {0};
    for (size_t i = 0; i < population->events.count; i++) {
        const Event *event = population->events.items[i];
        add_thresholds(discretizer, population, &thresholds, event->condition, event->body, event->is_spike);
    }
    for (size_t i = 0; i < population->on_step.count; i++) {
        const Statement *statement = population->on_step.items[i];
        if (statement->kind == STATEMENT_IF)
            add_thresholds(discretizer, population, &thresholds, statement->operands[0], statement->body, false);
    }
    return thresholds;
}
