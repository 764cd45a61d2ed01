/* Passes can end only between the statements of an update's own body. So a branch or a loop that holds a reduction is
 * unfolded into such statements, if all that the reduction runs over take the same way through it. */
#include "compiler/lower/update/passes.h"

enum { MOST_TURNS = 100 }; /* of all loops together; each has kernels of its own */

typedef struct {
    Rewriter rewriter;
    Dependences dependences;
    Expression *guard; /* whether the statement at hand runs; NULL if it always does */
    bool has_batch;
    Map declared;
    int64_t turns;
    Block result;
} Unfolder;

static Expression *guard_value(const Unfolder *unfolder, Expression *value) {
    Builder *builder = unfolder->rewriter.builder;
    return unfolder->guard ? build_select(builder, unfolder->guard, value, build_whole(builder, value->type, 0))
                           : value;
}

/* A reduction runs ahead of its statement, and must not fail in a branch that is not taken. */
static Expression *guard_reductions(Rewriter *rewriter, Expression *expression) {
    if (expression->binding < BINDING_STEP || expression->kind == EXPRESSION_BLOCK)
        return expression;
    expression = rewrite_operands(rewriter, expression);
    if (expression->kind != EXPRESSION_REDUCTION)
        return expression;
    return build_expression(rewriter->builder, *expression,
                            OPERANDS(guard_value((Unfolder *)rewriter, expression->operands[0])));
}

static void set_guard(Unfolder *unfolder, Expression *guard) {
    unfolder->rewriter = new_rewriter(unfolder->rewriter.builder, guard_reductions);
    unfolder->guard = guard;
}

/* The later turns of a loop use its locals again. */
static Expression *set_local(Unfolder *unfolder, Variable *local, Expression *value) {
    Builder *builder = unfolder->rewriter.builder;
    value = guard_value(unfolder, rewrite(&unfolder->rewriter, value));
    if (map_get_pointer(&unfolder->declared, local))
        append_assign(builder, &unfolder->result, build_variable(builder, local), value);
    else
        append_declare(builder, &unfolder->result, local, value);
    map_put_pointer(&unfolder->declared, local, local);
    return build_variable(builder, local);
}

static bool has_break(Block block) {
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        if (statement->kind == STATEMENT_BREAK ||
            (statement->kind == STATEMENT_IF && (has_break(statement->body) || has_break(statement->otherwise))))
            return true;
    }
    return false;
}

static bool has_few_turns(const Unfolder *unfolder, const Statement *loop) {
    const Expression *begin = loop->operands[0], *end = loop->operands[1];
    return is_literal(begin) && is_literal(end) &&
           (double)end->literal.integer - (double)begin->literal.integer <= (double)(MOST_TURNS - unfolder->turns) &&
           !has_break(loop->body);
}

static bool can_unfold(Unfolder *unfolder, const Statement *statement) {
    Uses uses = uses_of_block(unfolder->rewriter.builder->arena, statement->body);
    add_block_uses(&uses, statement->otherwise);
    if (uses.reductions.count == 0)
        return false;
    if (statement->kind != STATEMENT_IF)
        return statement->kind == STATEMENT_FOR && has_few_turns(unfolder, statement);
    unsigned reduced = ACROSS_ELEMENTS;
    for (size_t i = 0; i < uses.reductions.count; i++)
        if (uses.reductions.items[i]->reduction->axis == AXIS_BATCH && unfolder->has_batch)
            reduced |= ACROSS_INSTANCES;
    return !(dependence_of_control(&unfolder->dependences, statement) & reduced);
}

static void unfold_block(Unfolder *unfolder, Block block);

static void unfold_branch(Unfolder *unfolder, const Statement *branch) {
    Builder *builder = unfolder->rewriter.builder;
    Expression *outer = unfolder->guard;
    Expression *is_taken = set_local(unfolder, new_local(builder, "is_taken", TYPE_BOOL), branch->operands[0]);
    set_guard(unfolder, is_taken);
    unfold_block(unfolder, branch->body);
    set_guard(unfolder, outer ? build_and(builder, outer, build_not(builder, is_taken)) : build_not(builder, is_taken));
    unfold_block(unfolder, branch->otherwise);
    set_guard(unfolder, outer);
}

static void unfold_loop(Unfolder *unfolder, const Statement *loop) {
    for (int64_t turn = loop->operands[0]->literal.integer; turn < loop->operands[1]->literal.integer; turn++) {
        unfolder->turns++;
        set_local(unfolder, loop->variable, build_int(unfolder->rewriter.builder, turn));
        unfold_block(unfolder, loop->body);
    }
}

static void unfold_block(Unfolder *unfolder, Block block) {
    Builder *builder = unfolder->rewriter.builder;
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        if (statement->kind == STATEMENT_DECLARE)
            set_local(unfolder, statement->variable, statement->operands[0]);
        else if (can_unfold(unfolder, statement))
            (statement->kind == STATEMENT_IF ? unfold_branch : unfold_loop)(unfolder, statement);
        else
            append_block(builder,
                         unfolder->guard ? append_if(builder, &unfolder->result, unfolder->guard) : &unfolder->result,
                         rewrite_block(&unfolder->rewriter, (Block){&block.items[i], 1, 1}));
    }
}

Block unfold_around_reductions(Lowering *lowering, Block body) {
    Unfolder unfolder = {.rewriter = new_rewriter(lowering->builder, guard_reductions),
                         .dependences = new_dependences(lowering->builder->arena),
                         .has_batch = lowering->model->has_batch,
                         .declared.arena = lowering->builder->arena};
    propagate_dependences(&unfolder.dependences, body, 0);
    unfold_block(&unfolder, body);
    return unfolder.result;
}
