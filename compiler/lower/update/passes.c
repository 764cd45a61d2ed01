/* Splits the body of an update into passes.
 *
 * A reduction gets passes of its own, ahead of the statement that holds it; one over `features` that needs what that
 * statement computes stays in it, for rows.c. A statement runs once for each cell that it can assign: for each element
 * and instance, for each element, or for each instance. Neighbours of one scope share a pass. What is read by index is
 * copied first, if the update writes it or it has no cells. A local that outlives its pass becomes an array. */
#include "compiler/lower/update/passes.h"

typedef struct {
    Rewriter rewriter;
    Lowering *lowering;
    const Update *update;
    Dependences dependences;
    Uses whole;
    Uses dirty;     /* what the statement at hand has declared or assigned so far */
    Map outer;      /* the set of locals that the body itself has declared so far */
    Map copies;     /* a foreign value -> the cell that holds its copy */
    int call_depth; /* of inlined functions, around the expression at hand */
    PassList passes;
} Splitter;

/* The sweeps tell only two ways of differing apart, so each counts in full or not at all. */
static unsigned coarsen(const Splitter *splitter, unsigned dependence) {
    return (dependence & ACROSS_ELEMENTS ? ACROSS_ELEMENTS : 0) |
           (dependence & ACROSS_INSTANCES && splitter->lowering->model->has_batch ? ACROSS_INSTANCES : 0);
}

static unsigned of_value(Splitter *splitter, const Expression *value) {
    return coarsen(splitter, dependence_of(&splitter->dependences, value));
}

static unsigned of_control(Splitter *splitter, const Statement *statement) {
    return coarsen(splitter, dependence_of_control(&splitter->dependences, statement));
}

static StorageScope scope_of(const Splitter *splitter, unsigned dependence) {
    if (!(dependence & ACROSS_ELEMENTS))
        return SCOPE_GLOBAL;
    return dependence & ACROSS_INSTANCES || !splitter->lowering->model->has_batch ? SCOPE_EACH : SCOPE_SHARED;
}

/* ---- Copies ---- */

static bool reads_what_is_written(const Splitter *splitter, Expression *value) {
    Uses uses = uses_of_expression(splitter->rewriter.builder->arena, value);
    for (size_t i = 0; i < uses.cells.count; i++)
        if (is_assigned(&splitter->whole, uses.cells.items[i]))
            return true;
    return false;
}

static bool needs_copy(const Splitter *splitter, const Foreign *foreign) {
    return foreign->relation >= RELATION_INDEXED &&
           ((foreign->owner.population && is_fixed_at(foreign->value, BINDING_ELEMENT)) ||
            reads_what_is_written(splitter, foreign->value));
}

static Expression *read_from_copies(Rewriter *rewriter, Expression *expression) {
    Splitter *splitter = (Splitter *)rewriter;
    Builder *builder = rewriter->builder;
    if (expression->binding < BINDING_STEP)
        return expression;
    expression = rewrite_operands(rewriter, expression);
    const Foreign *foreign = expression->kind == EXPRESSION_FOREIGN ? expression->foreign : NULL;
    if (!foreign || !needs_copy(splitter, foreign))
        return expression;
    Expression *copy = map_get_pointer(&splitter->copies, foreign->value);
    if (!copy) {
        Pass pass = {.owner = foreign->owner,
                     .scope = scope_of(splitter, of_value(splitter, foreign->value) | ACROSS_ELEMENTS)};
        copy = build_own(builder, new_cells(splitter->lowering, foreign->owner, "before",
                                            stored_type(splitter->lowering, foreign->value), pass.scope));
        append_assign(builder, &pass.body, copy, foreign->value);
        LIST_PUSH(builder->arena, &splitter->passes, pass);
        map_put_pointer(&splitter->copies, foreign->value, copy);
    }
    Foreign *moved = arena_copy(builder->arena, foreign, sizeof *foreign);
    moved->value = copy;
    Expression shape = {.kind = EXPRESSION_FOREIGN, .type = expression->type, .foreign = moved};
    return build_expression(builder, shape, expression->operand_count, expression->operands);
}

/* ---- Reductions ---- */

static const char *find_obstacle(Splitter *splitter, const Reduction *reduction, Expression *operand) {
    Uses uses = uses_of_expression(splitter->rewriter.builder->arena, operand);
    for (size_t i = 0; i < uses.foreigns.count; i++)
        if (uses.foreigns.items[i]->foreign->relation == RELATION_SAME)
            add_expression_uses(&uses, uses.foreigns.items[i]->foreign->value);
    for (size_t i = 0; i < uses.cells.count; i++)
        if (is_assigned(&splitter->dirty, uses.cells.items[i]))
            return uses.cells.items[i]->name;
    for (size_t i = 0; i < uses.locals.count; i++) {
        Variable *local = uses.locals.items[i];
        bool is_elsewhere = !is_same_owner(reduction->owner, splitter->update->owner) &&
                            of_value(splitter, build_variable(splitter->rewriter.builder, local)) & ACROSS_ELEMENTS;
        if (!map_get_pointer(&uses.declared, local) &&
            (!map_get_pointer(&splitter->outer, local) || is_assigned(&splitter->dirty, local) || is_elsewhere))
            return local->name;
    }
    return NULL;
}

static Expression *run_reductions_ahead(Rewriter *rewriter, Expression *expression) {
    Splitter *splitter = (Splitter *)rewriter;
    Lowering *lowering = splitter->lowering;
    if (expression->binding < BINDING_STEP)
        return expression;
    bool is_call = expression->kind == EXPRESSION_BLOCK;
    splitter->call_depth += is_call;
    expression = rewrite_operands(rewriter, expression);
    splitter->call_depth -= is_call;
    if (expression->kind != EXPRESSION_REDUCTION)
        return expression;
    Reduced *reduced = ARENA_NEW(rewriter->builder->arena, Reduced);
    *reduced =
        (Reduced){*expression->reduction, expression->operands[0], of_value(splitter, expression->operands[0]), NULL};
    const char *obstacle = find_obstacle(splitter, &reduced->reduction, reduced->operand);
    if (obstacle && reduced->reduction.axis == AXIS_FEATURES && splitter->call_depth == 0)
        return expression;
    if (obstacle) {
        report_error(lowering->diagnostics, reduced->reduction.span,
                     "this reduction needs '%s' of all elements, but that gets its value inside the same branch, loop "
                     "or function",
                     obstacle);
        add_hint(lowering->diagnostics,
                 "compute it in a statement of its own, outside any 'if' or loop, and reduce it after that");
    }
    reduced->result = new_reduced_array(lowering, reduced, stored_type(lowering, expression));
    LIST_PUSH(rewriter->builder->arena, &splitter->passes,
              (Pass){.owner = reduced->reduction.owner, .reduced = reduced});
    Expression result = {.kind = EXPRESSION_REDUCTION,
                         .type = expression->type,
                         .dependence = of_value(splitter, expression),
                         .reduction = &reduced->reduction};
    return build_expression(rewriter->builder, result, 0, NULL);
}

/* Goes through the statements in the order in which they run. In a loop, a later one comes earlier too. */
static Block take_reductions(Splitter *splitter, Block block) {
    Builder *builder = splitter->rewriter.builder;
    Block result = {0};
    for (size_t i = 0; i < block.count; i++) {
        Statement *copy = arena_copy(builder->arena, block.items[i], sizeof *copy), bare = *copy;
        bare.body = bare.otherwise = (Block){0};
        splitter->rewriter = new_rewriter(builder, run_reductions_ahead);
        copy->operands = rewrite_block(&splitter->rewriter, (Block){&(Statement *){&bare}, 1, 1}).items[0]->operands;
        add_block_uses(&splitter->dirty, (Block){is_loop(copy) ? &block.items[i] : &(Statement *){&bare}, 1, 1});
        copy->body = take_reductions(splitter, copy->body);
        copy->otherwise = take_reductions(splitter, copy->otherwise);
        LIST_PUSH(builder->arena, &result, copy);
    }
    return result;
}

/* ---- Scopes ---- */

/* What the statement gives a value that outlives it, or NULL. */
static Expression *target_of(Splitter *splitter, const Statement *statement) {
    Builder *builder = splitter->rewriter.builder;
    Expression *target = statement->kind == STATEMENT_DECLARE  ? build_variable(builder, statement->variable)
                         : statement->kind == STATEMENT_ASSIGN ? statement->operands[0]
                                                               : NULL;
    bool is_inner =
        target && target->kind == EXPRESSION_VARIABLE && !map_get_pointer(&splitter->outer, target->variable);
    return is_inner ? NULL : target;
}

static void refuse_assignment(const Splitter *splitter, const Statement *statement, unsigned excess) {
    Diagnostics *diagnostics = splitter->lowering->diagnostics;
    const Expression *target = statement->operands[0];
    const char *name = (target->kind == EXPRESSION_FOREIGN ? target->foreign->value : target)->array->name;
    SourceSpan span = is_users(statement->span) ? statement->span : splitter->update->span;
    if (excess & ACROSS_ELEMENTS) {
        report_error(diagnostics, span,
                     "global var '%s' has one value for the group, but this differs between its elements", name);
        add_hint(diagnostics, "reduce it first, as in sum(x) or mean(x)");
    } else {
        report_error(diagnostics, span, "'%s' is shared by the batch, but this differs between instances", name);
        add_hint(diagnostics, "reduce it over the batch first, as in mean(x, batch)");
    }
}

/* Gives the set of scopes for which the statements must run, and checks their assignments. */
static int find_scopes(Splitter *splitter, Block block, unsigned control) {
    int scopes = 0;
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        const Expression *target = target_of(splitter, statement);
        unsigned dependence = control | of_control(splitter, statement);
        unsigned allowed = target ? of_value(splitter, target) : dependence;
        if (dependence & ~allowed)
            refuse_assignment(splitter, statement, dependence & ~allowed);
        if (target || statement->kind == STATEMENT_PRINT || statement->kind == STATEMENT_EVALUATE)
            scopes |= 1 << scope_of(splitter, allowed);
        scopes |= find_scopes(splitter, statement->body, dependence) |
                  find_scopes(splitter, statement->otherwise, dependence);
    }
    return scopes;
}

/* What a pass of one scope needs of a statement that has several: all that does not vary more. Only its own cells are
 * stored. */
static Block keep_for_scope(Splitter *splitter, Block block, StorageScope scope, unsigned control) {
    static const unsigned allowed[] = {
        [SCOPE_EACH] = ~0U, [SCOPE_SHARED] = ACROSS_ELEMENTS, [SCOPE_GLOBAL] = ACROSS_INSTANCES};
    Block kept = {0};
    for (size_t i = 0; i < block.count; i++) {
        const Statement *statement = block.items[i];
        unsigned dependence = control | of_control(splitter, statement);
        if (statement->kind == STATEMENT_DECLARE)
            dependence |= of_value(splitter, build_variable(splitter->rewriter.builder, statement->variable));
        bool is_told = statement->kind == STATEMENT_PRINT || statement->kind == STATEMENT_EVALUATE;
        if ((dependence & ~allowed[scope]) || (is_told && scope_of(splitter, dependence) != scope))
            continue;
        Statement *copy = arena_copy(splitter->rewriter.builder->arena, statement, sizeof *copy);
        copy->body = keep_for_scope(splitter, statement->body, scope, dependence);
        copy->otherwise = keep_for_scope(splitter, statement->otherwise, scope, dependence);
        LIST_PUSH(splitter->rewriter.builder->arena, &kept, copy);
    }
    return kept;
}

/* Finer scopes go first, so that they still see what the statement is about to change in coarser ones. */
static void add_statement(Splitter *splitter, Block statement, size_t first_open_pass) {
    Arena *arena = splitter->rewriter.builder->arena;
    PassList *passes = &splitter->passes;
    int scopes = find_scopes(splitter, statement, 0);
    for (StorageScope scope = SCOPE_EACH; scope <= SCOPE_GLOBAL; scope++) {
        if (!(scopes & 1 << scope))
            continue;
        size_t last = passes->count - 1;
        if (passes->count <= first_open_pass || passes->items[last].reduced || passes->items[last].scope != scope)
            LIST_PUSH(arena, passes, (Pass){.owner = splitter->update->owner, .scope = scope});
        append_block(splitter->rewriter.builder, &passes->items[passes->count - 1].body,
                     keep_for_scope(splitter, statement, scope, 0));
    }
}

/* ---- Locals that outlive their pass ---- */

static Expression *read_spilled(Rewriter *rewriter, Expression *expression) {
    const Splitter *splitter = (Splitter *)rewriter;
    if (expression->oldest_local == 0)
        return expression;
    Expression *cell =
        expression->kind == EXPRESSION_VARIABLE ? map_get_pointer(&splitter->copies, expression->variable) : NULL;
    return cell ? cell : rewrite_operands(rewriter, expression);
}

static void find_spilled(Splitter *splitter, const Pass *pass) {
    Lowering *lowering = splitter->lowering;
    Builder *builder = lowering->builder;
    Uses uses = uses_of_block(builder->arena, pass->body);
    add_expression_uses(&uses, pass->reduced ? pass->reduced->operand : NULL);
    for (size_t i = 0; i < uses.locals.count; i++) {
        Variable *local = uses.locals.items[i];
        if (map_get_pointer(&uses.declared, local) || map_get_pointer(&splitter->copies, local))
            continue;
        Expression *value = build_variable(builder, local);
        StorageScope scope = scope_of(splitter, of_value(splitter, value));
        map_put_pointer(&splitter->copies, local,
                        build_own(builder, new_cells(lowering, splitter->update->owner, local->name,
                                                     stored_type(lowering, value), scope)));
    }
}

static void spill_locals(Splitter *splitter) {
    Builder *builder = splitter->rewriter.builder;
    for (size_t i = 0; i < splitter->passes.count; i++)
        find_spilled(splitter, &splitter->passes.items[i]);
    splitter->rewriter = new_rewriter(builder, read_spilled);
    for (Pass *pass = splitter->passes.items; pass && pass < splitter->passes.items + splitter->passes.count; pass++) {
        if (pass->reduced)
            pass->reduced->operand = rewrite(&splitter->rewriter, pass->reduced->operand);
        Block body = rewrite_block(&splitter->rewriter, pass->body);
        pass->body = (Block){0};
        for (size_t i = 0; i < body.count; i++) {
            Expression *cell = body.items[i]->kind == STATEMENT_DECLARE
                                   ? map_get_pointer(&splitter->copies, body.items[i]->variable)
                                   : NULL;
            if (cell)
                append_assign(builder, &pass->body, cell, body.items[i]->operands[0]);
            else
                LIST_PUSH(builder->arena, &pass->body, body.items[i]);
        }
    }
}

PassList split_into_passes(Lowering *lowering, const Update *update, Block body) {
    Arena *arena = lowering->builder->arena;
    Splitter splitter = {.rewriter = new_rewriter(lowering->builder, read_from_copies),
                         .lowering = lowering,
                         .update = update,
                         .dependences = new_dependences(arena),
                         .whole = uses_of_block(arena, body),
                         .outer.arena = arena,
                         .copies.arena = arena};
    body = rewrite_block(&splitter.rewriter, body);
    propagate_dependences(&splitter.dependences, body, 0);
    size_t copy_count = splitter.passes.count;
    for (size_t i = 0; i < body.count; i++) {
        splitter.dirty = new_uses(arena);
        Block statement = take_reductions(&splitter, (Block){&body.items[i], 1, 1});
        if (body.items[i]->kind == STATEMENT_DECLARE)
            map_put_pointer(&splitter.outer, body.items[i]->variable, body.items[i]);
        add_statement(&splitter, statement, copy_count);
    }
    spill_locals(&splitter);
    return splitter.passes;
}
