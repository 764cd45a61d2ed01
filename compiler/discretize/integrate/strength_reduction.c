/* Makes the arithmetic of equations cheaper. The compiler positions every fused multiply-add itself, so that all
 * backends round alike. */
#include "compiler/discretize/integrate/system.h"

static bool is_step_operation(const Expression *expression, Operation operation) {
    return is_operation(expression, operation) && !is_fixed_at(expression, BINDING_ELEMENT);
}

/* The fixed factor of a product stands second, so a chain of them becomes one. */
static Expression *reduce_product(Builder *builder, Expression *left, Expression *right) {
    if (is_fixed_at(left, BINDING_ELEMENT))
        return reduce_product(builder, right, left);
    if (is_fixed_at(right, BINDING_ELEMENT) && is_step_operation(left, OPERATION_MULTIPLY) &&
        is_fixed_at(left->operands[1], BINDING_ELEMENT))
        return build_multiply(builder, left->operands[0], build_multiply(builder, left->operands[1], right));
    return build_multiply(builder, left, right);
}

static Expression *negate_if(Builder *builder, bool is_negated, Expression *value) {
    return is_negated ? build_negate(builder, value) : value;
}

static Expression *fuse_sum(Builder *builder, Expression *sum) {
    Expression *left = sum->operands[0], *right = sum->operands[1];
    bool subtracts = sum->operation == OPERATION_SUBTRACT;
    if (is_step_operation(right, OPERATION_MULTIPLY))
        return build_ternary(builder, OPERATION_FMA, right->operands[0],
                             negate_if(builder, subtracts, right->operands[1]), left);
    if (is_step_operation(left, OPERATION_MULTIPLY))
        return build_ternary(builder, OPERATION_FMA, left->operands[0], left->operands[1],
                             negate_if(builder, subtracts, right));
    return sum;
}

/* Under these, a change in the last bit could show as a jump. */
static bool is_discontinuous(Operation operation) {
    return operation == OPERATION_FLOOR || operation == OPERATION_CEIL || operation == OPERATION_ROUND ||
           operation == OPERATION_MODULO || operation == OPERATION_FLOOR_DIVIDE || operation == OPERATION_SIGN ||
           operation == OPERATION_CONVERT;
}

static Expression *reduce_strength(Rewriter *rewriter, Expression *expression) {
    Builder *builder = rewriter->builder;
    if (expression->kind != EXPRESSION_OPERATION || !is_real(expression->type) ||
        is_fixed_at(expression, BINDING_ELEMENT) || is_discontinuous(expression->operation))
        return expression;
    expression = rewrite_operands(rewriter, expression);
    Expression **operands = expression->operands;
    if (is_step_operation(expression, OPERATION_DIVIDE) && is_fixed_at(operands[1], BINDING_ELEMENT))
        return reduce_product(builder, operands[0], build_divide(builder, build_real(builder, 1), operands[1]));
    if (is_step_operation(expression, OPERATION_MULTIPLY))
        return reduce_product(builder, operands[0], operands[1]);
    if (is_step_operation(expression, OPERATION_ADD) || is_step_operation(expression, OPERATION_SUBTRACT))
        return fuse_sum(builder, expression);
    return expression;
}

Rewriter new_strength_reducer(Builder *builder) { return new_rewriter(builder, reduce_strength); }
