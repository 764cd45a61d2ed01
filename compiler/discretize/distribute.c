/* Loop distribution. A sweep can end only between the statements of an update's own body. So a branch that holds a
 * reduction becomes guarded statements of that body, and a loop is unrolled, if all the elements that the reduction
 * runs over take the same path. */
#include "compiler/discretize/discretize.h"
#include "compiler/ir/dependence.h"

enum { MOST_ITERATIONS = 100 }; /* of all loops together; each has kernels of its own */

typedef struct {
    Rewriter rewriter;
    Dependences dependences;
    Expression *guard; /* whether the statement at hand runs; NULL if it always does */
    bool has_batch;
    Map declared;
    int64_t iterations;
    Block result;
} Distributor;

static Expression *guard_value(const Distributor *distributor, Expression *value) {
    Builder *builder = distributor->rewriter.builder;
    return distributor->guard ? build_select(builder, distributor->guard, value, build_whole(builder, value->type, 0))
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
                            OPERANDS(guard_value((Distributor *)rewriter, expression->operands[0])));
}

static void set_guard(Distributor *distributor, Expression *guard) {
    distributor->rewriter = new_rewriter(distributor->rewriter.builder, guard_reductions);
    distributor->guard = guard;
}

/* The later iterations of a loop use its locals again. */
static Expression *set_local(Distributor *distributor, Variable *local, Expression *value) {
    Builder *builder = distributor->rewriter.builder;
    value = guard_value(distributor, rewrite(&distributor->rewriter, value));
    if (map_get_pointer(&distributor->declared, local))
        append_assign(builder, &distributor->result, build_variable(builder, local), value);
    else
        append_declare(builder, &distributor->result, local, value);
    map_put_pointer(&distributor->declared, local, local);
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

static bool is_short(const Distributor *distributor, const Statement *loop) {
    const Expression *begin = loop->operands[0], *end = loop->operands[1];
    return is_literal(begin) && is_literal(end) &&
           (double)end->literal.integer - (double)begin->literal.integer <=
               (double)(MOST_ITERATIONS - distributor->iterations) &&
           !has_break(loop->body);
}

static bool can_distribute(Distributor *distributor, const Statement *statement) {
    Uses uses = uses_of_block(distributor->rewriter.builder->arena, statement->body);
    add_block_uses(&uses, statement->otherwise);
    if (uses.reductions.count == 0)
        return false;
    if (statement->kind != STATEMENT_IF)
        return statement->kind == STATEMENT_FOR && is_short(distributor, statement);
    unsigned reduced = ACROSS_ELEMENTS;
    for (size_t i = 0; i < uses.reductions.count; i++)
        if (uses.reductions.items[i]->reduction->axis == AXIS_BATCH && distributor->has_batch)
            reduced |= ACROSS_INSTANCES;
    return !(dependence_of_control(&distributor->dependences, statement) & reduced);
}

static void distribute_block(Distributor *distributor, Block block);

static void distribute_branch(Distributor *distributor, const Statement *branch) {
    Builder *builder = distributor->rewriter.builder;
    Expression *outer = distributor->guard;
    Expression *is_taken = set_local(distributor, new_local(builder, "is_taken", TYPE_BOOL), branch->operands[0]);
    set_guard(distributor, is_taken);
    distribute_block(distributor, branch->body);
    set_guard(distributor,
              outer ? build_and(builder, outer, build_not(builder, is_taken)) : build_not(builder, is_taken));
    distribute_block(distributor, branch->otherwise);
    set_guard(distributor, outer);
}

static void unroll_loop(Distributor *distributor, const Statement *loop) {
    for (int64_t iteration = loop->operands[0]->literal.integer; iteration < loop->operands[1]->literal.integer;
         iteration++) {
        distributor->iterations++;
        set_local(distributor, loop->variable, build_int(distributor->rewriter.builder, iteration));
        distribute_block(distributor, loop->body);
    }
}

static void distribute_block(Distributor *distributor, Block block) {
    Builder *builder = distributor->rewriter.builder;
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        if (statement->kind == STATEMENT_DECLARE)
            set_local(distributor, statement->variable, statement->operands[0]);
        else if (can_distribute(distributor, statement))
            (statement->kind == STATEMENT_IF ? distribute_branch : unroll_loop)(distributor, statement);
        else
            append_block(builder,
                         distributor->guard ? append_if(builder, &distributor->result, distributor->guard)
                                            : &distributor->result,
                         rewrite_block(&distributor->rewriter, (Block){&block.items[i], 1, 1}));
    }
}

Block distribute_around_reductions(const Discretizer *discretizer, Block body) {
    Distributor distributor = {.rewriter = new_rewriter(discretizer->builder, guard_reductions),
                               .dependences = new_dependences(discretizer->builder->arena),
                               .has_batch = discretizer->model->has_batch,
                               .declared.arena = discretizer->builder->arena};
    propagate_dependences(&distributor.dependences, body, 0);
    distribute_block(&distributor, body);
    return distributor.result;
}
