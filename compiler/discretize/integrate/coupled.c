/* Prepares the equations of the Rosenbrock method: their order, their inputs within the step, and their Jacobian. */
#include "compiler/discretize/integrate/rosenbrock.h"

/* A denser system keeps just the diagonal of its Jacobian, and takes more sub-steps if it is stiff. */
enum { ELIMINATION_PER_EQUATION = 40 };

static bool is_coupled(const Equation *equation) {
    return equation->method == METHOD_ROSENBROCK || equation->is_copied;
}

/* Equations that read fewest come first, so that eliminating them fills in little: gates before their voltage. */
static void order_equations(Coupled *coupled) {
    System *system = coupled->system;
    for (size_t reads = 0; reads <= system->count; reads++)
        for (size_t i = 0; i < system->count; i++)
            if (is_coupled(&system->equations[i]) && system->equations[i].reads.count == reads)
                LIST_PUSH(system->builder->arena, &coupled->equations, &system->equations[i]);
}

static void find_followers(Coupled *coupled) {
    const System *system = coupled->system;
    const ThresholdList *thresholds = &system->dynamics->thresholds;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < coupled->equations.count; i++) {
            Equation *equation = coupled->equations.items[i];
            int before = equation->follows_spike + equation->follows_reset;
            for (size_t k = 0; equation->method == METHOD_ROSENBROCK && k < thresholds->count; k++) {
                bool is_own = thresholds->items[k].state == equation->member->state;
                equation->follows_spike |= is_own && thresholds->items[k].is_spike;
                equation->follows_reset |= is_own && thresholds->items[k].drops_overshoot;
            }
            for (size_t k = 0; k < equation->reads.count; k++) {
                equation->follows_spike |= system->equations[equation->reads.items[k]].follows_spike;
                equation->follows_reset |= system->equations[equation->reads.items[k]].follows_reset;
            }
            has_changed |= equation->follows_spike + equation->follows_reset != before;
        }
    }
}

/* The parabola that has an exact variable's first value, its last and its mean. */
static Expression *interpolate(const Coupled *coupled, const Equation *input) {
    System *system = coupled->system;
    Builder *builder = system->builder;
    Expression *change = unless_held(system, input, input->change),
               *fraction = build_variable(builder, coupled->fraction);
    Expression *slope =
        append_value(system, system->block, "slope",
                     build_subtract(builder, scaled(builder, input->mean_change, 6), scaled(builder, change, 2)));
    Expression *bend = append_value(system, system->block, "bend", build_subtract(builder, change, slope));
    Expression *mean_slope = build_add(builder, slope, build_multiply(builder, bend, fraction));
    return build_add(builder, input->value, build_multiply(builder, mean_slope, fraction));
}

typedef struct {
    Rewriter rewriter;
    System *system;
    Replacer probe; /* changes just what moves within the step */
    Map magnitudes;
} Mover;

static bool moves(Mover *mover, Expression *expression) {
    return rewrite(&mover->probe.rewriter, expression) != expression;
}

/* What may fail stays under the condition that guards it. */
static Expression *keep_constants(Rewriter *rewriter, Expression *expression) {
    Mover *mover = (Mover *)rewriter;
    if (expression->binding < BINDING_STEP || expression->operand_count == 0)
        return expression;
    if (moves(mover, expression) || expression->may_fail || !is_real(expression->type))
        return rewrite_operands(rewriter, expression);
    return append_temporary(rewriter->builder, mover->system->block, "constant",
                            rewrite(&mover->system->strength_reducer, expression));
}

static Expression *magnitude_of(Mover *mover, Expression *expression) {
    Builder *builder = mover->rewriter.builder;
    Expression *magnitude = map_get_pointer(&mover->magnitudes, expression), **operands = expression->operands;
    if (magnitude)
        return magnitude;
    int operation =
        expression->kind == EXPRESSION_OPERATION && moves(mover, expression) ? (int)expression->operation : -1;
    if (operation == OPERATION_ADD || operation == OPERATION_SUBTRACT)
        magnitude = build_add(builder, magnitude_of(mover, operands[0]), magnitude_of(mover, operands[1]));
    else if (operation == OPERATION_MULTIPLY)
        magnitude = build_multiply(builder, magnitude_of(mover, operands[0]), magnitude_of(mover, operands[1]));
    else if (operation == OPERATION_DIVIDE && !moves(mover, operands[1]))
        magnitude = build_divide(builder, magnitude_of(mover, operands[0]), magnitude_of(mover, operands[1]));
    else if (operation == OPERATION_NEGATE)
        magnitude = magnitude_of(mover, operands[0]);
    else
        magnitude = build_abs(builder, expression);
    map_put_pointer(&mover->magnitudes, expression, magnitude);
    return magnitude;
}

static void find_derivatives(Coupled *coupled) {
    System *system = coupled->system;
    Builder *builder = system->builder;
    Replacer inputs = new_replacer(builder);
    Mover mover = {new_rewriter(builder, keep_constants), system, new_replacer(builder), {.arena = builder->arena}};
    Expression *fraction = build_variable(builder, coupled->fraction),
               *mark = build_variable(builder, new_placeholder(builder, "moving", TYPE_DOUBLE, BINDING_STEP));
    map_put_pointer(&mover.probe.values, coupled->fraction, mark);
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        if (is_coupled(equation))
            map_put_pointer(&mover.probe.values, equation->member->state, mark);
        else if (equation->needs_mean)
            map_put_pointer(&inputs.values, equation->member->state, interpolate(coupled, equation));
    }
    for (size_t i = 0; i < coupled->equations.count; i++) {
        Expression *derivative = at_stage_time(system, coupled->equations.items[i]->derivative, fraction);
        coupled->derivatives[i] = rewrite(&mover.rewriter, rewrite(&inputs.rewriter, derivative));
        coupled->magnitudes[i] = magnitude_of(&mover, coupled->derivatives[i]);
    }
}

static void find_jacobian(Coupled *coupled) {
    Builder *builder = coupled->system->builder;
    size_t n = coupled->equations.count, limit = ELIMINATION_PER_EQUATION * n;
    Matrix jacobian = {n, ARENA_ARRAY(builder->arena, Expression *, n * n)};
    size_t *positions = ARENA_ARRAY(builder->arena, size_t, coupled->system->count);
    for (size_t i = 0; i < n; i++)
        positions[coupled->equations.items[i] - coupled->system->equations] = i;
    /* Any expression marks an entry, until it is known whether the matrix is sparse enough. */
    for (size_t i = 0; i < n; i++) {
        const Equation *equation = coupled->equations.items[i];
        jacobian.entries[i * n + i] = equation->value;
        for (size_t k = 0; k < equation->reads.count; k++)
            if (is_coupled(&coupled->system->equations[equation->reads.items[k]]))
                jacobian.entries[i * n + positions[equation->reads.items[k]]] = equation->value;
    }
    bool is_sparse = count_elimination(builder->arena, jacobian, limit) <= limit;
    for (size_t j = 0; j < n; j++) {
        Differentiator differentiator = {
            builder, coupled->equations.items[j]->member->state, {.arena = builder->arena}};
        for (size_t i = 0; i < n; i++) {
            Expression **entry = &jacobian.entries[i * n + j];
            *entry = *entry && (is_sparse || i == j) ? differentiate(&differentiator, coupled->derivatives[i]) : NULL;
        }
    }
    coupled->jacobian = jacobian;
}

Coupled gather_coupled(System *system) {
    Builder *builder = system->builder;
    Coupled coupled = {system, .fraction = new_placeholder(builder, "fraction", TYPE_DOUBLE, BINDING_STEP)};
    order_equations(&coupled);
    if (coupled.equations.count == 0)
        return coupled;
    coupled.derivatives = ARENA_ARRAY(builder->arena, Expression *, coupled.equations.count);
    coupled.magnitudes = ARENA_ARRAY(builder->arena, Expression *, coupled.equations.count);
    find_followers(&coupled);
    find_derivatives(&coupled);
    find_jacobian(&coupled);
    return coupled;
}
