#include "compiler/integrate/compensate.h"

#include "compiler/integrate/slowness.h"

/* An update that runs at most this many steps apart counts as running in many steps. */
enum { MOST_STEPS_APART = 100 };

/* Whatever else writes the var leaves the residual stale. One that would change the var by itself must be. */
static Expression *read_residual(Builder *builder, const Member *member) {
    Expression *value = build_own(builder, member->state), *residual = build_own(builder, member->residual->state);
    return build_select(builder, build_equal(builder, build_add(builder, value, residual), value), residual,
                        build_real(builder, 0));
}

/* Kahan's sum. */
Expression *add_with_residual(Builder *builder, Block *block, Block *stores, const Member *member, Expression *change,
                              Expression *plain) {
    Expression *value = build_own(builder, member->state);
    change = append_real(builder, block, "whole_change", TYPE_FLOAT,
                         build_add(builder, change, read_residual(builder, member)));
    Expression *sum = append_real(builder, block, "sum", TYPE_FLOAT,
                                  build_select(builder, member->is_slow, build_add(builder, value, change), plain));
    Expression *lost = build_subtract(builder, change, build_subtract(builder, sum, value));
    append_assign(
        builder, stores, build_own(builder, member->residual->state),
        append_temporary(builder, block, "lost", build_select(builder, member->is_slow, lost, build_real(builder, 0))));
    return sum;
}

/* ---- Statements: the way from a var back into itself is taken in double ---- */

typedef struct {
    Rewriter rewriter;
    Slowness slowness;
    Map members; /* Array -> Member, of those with a residual */
} Compensator;

static Expression *widen(Rewriter *rewriter, Expression *expression) {
    Builder *builder = rewriter->builder;
    const Member *member = expression->kind == EXPRESSION_OWN
                               ? map_get_pointer(&((Compensator *)rewriter)->members, expression->array)
                               : NULL;
    if (member) {
        Expression shape = {
            .kind = EXPRESSION_OPERATION, .type = TYPE_DOUBLE, .is_timed = true, .operation = OPERATION_ADD};
        return build_expression(builder, shape, OPERANDS(expression, read_residual(builder, member)));
    }
    if (expression->kind != EXPRESSION_OPERATION || is_fixed_at(expression, BINDING_ELEMENT))
        return expression;
    Expression *operands[3];
    bool has_changed = false;
    for (int i = 0; i < expression->operand_count; i++) {
        operands[i] =
            passes_operand_on(expression, i) ? rewrite(rewriter, expression->operands[i]) : expression->operands[i];
        has_changed |= operands[i] != expression->operands[i];
    }
    return has_changed ? build_expression(builder, *expression, expression->operand_count, operands) : expression;
}

static void compensate_assignment(void *state, Block *block, const Statement *assignment) {
    Compensator *compensator = state;
    Builder *builder = compensator->rewriter.builder;
    Expression *target = assignment->operands[0], *value = assignment->operands[1];
    const Member *member =
        target->kind == EXPRESSION_OWN ? map_get_pointer(&compensator->members, target->array) : NULL;
    Expression *residual = build_real(builder, 0);
    if (member && !is_fixed_at(value, BINDING_ELEMENT)) {
        Variable *wide = new_local(builder, member->name, TYPE_DOUBLE);
        wide->is_timed = true;
        append_declare(builder, block, wide,
                       build_select(builder, member->is_slow, rewrite(&compensator->rewriter, value), value));
        value = build_variable(builder, wide);
        residual = build_select(builder, member->is_slow, build_subtract(builder, value, target), residual);
    }
    append_copy(builder, block, assignment, (Expression *[]){target, value});
    if (member)
        append_copy(builder, block, assignment,
                    (Expression *[]){build_own(builder, member->residual->state), residual});
}

static void widen_local(void *state, Block *block, const Statement *declaration) {
    Compensator *compensator = state;
    Expression *value = declaration->operands[0];
    if (map_get_pointer(&compensator->slowness.carrying_locals, declaration->variable))
        value = rewrite(&compensator->rewriter, value);
    append_copy(compensator->rewriter.builder, block, declaration, &value);
}

static void compensate_code(Compensator *compensator, Block *code, Pace pace) {
    (void)pace;
    Builder *builder = compensator->rewriter.builder;
    *code = replace_statements(builder, *code, STATEMENT_DECLARE, widen_local, compensator);
    *code = replace_statements(builder, *code, STATEMENT_ASSIGN, compensate_assignment, compensator);
}

/* ---- The model ---- */

static Pace pace_of(const Update *update) {
    const Expression *every = update->every;
    bool is_once = !update->first || (is_literal(update->first) && is_literal(update->last) &&
                                      update->first->literal.integer == update->last->literal.integer);
    return is_once || (every && is_literal(every) && every->literal.integer > MOST_STEPS_APART) ? PACE_EVENTS
                                                                                                : PACE_MANY_STEPS;
}

static void visit_code(Compensator *compensator, const Model *model, void (*visit)(Compensator *, Block *, Pace)) {
    for (size_t i = 0; i < model->populations.count; i++) {
        Population *population = model->populations.items[i];
        visit(compensator, &population->on_step, PACE_EVERY_STEP);
        for (size_t k = 0; k < population->events.count; k++)
            visit(compensator, &population->events.items[k]->body, PACE_EVENTS);
    }
    for (size_t i = 0; i < model->projections.count; i++) {
        Projection *projection = model->projections.items[i];
        visit(compensator, &projection->on_step, PACE_EVERY_STEP);
        for (size_t k = 0; k < projection->handlers.count; k++)
            visit(compensator, &projection->handlers.items[k].body, PACE_EVENTS);
    }
    for (size_t i = 0; i < model->updates.count; i++)
        visit(compensator, &model->updates.items[i]->body, pace_of(model->updates.items[i]));
}

static void note(Compensator *compensator, Block *code, Pace pace) { note_code(&compensator->slowness, *code, pace); }

static Member *new_residual(Builder *builder, const Member *member) {
    Member *residual = ARENA_NEW(builder->arena, Member);
    *residual =
        (Member){.name = member->name,
                 .span = member->span,
                 .state = new_array(builder, ARRAY_OWNED, arena_format(builder->arena, "%s residual", member->name),
                                    TYPE_DOUBLE, member->state->length),
                 .initial = build_real(builder, 0),
                 .kind = MEMBER_RESIDUAL};
    residual->state->scope = member->state->scope;
    return residual;
}

static void give_residuals(Compensator *compensator, MemberList *members) {
    Builder *builder = compensator->rewriter.builder;
    for (size_t i = 0, count = members->count; i < count; i++) {
        Member *member = members->items[i];
        if (!member->state || !is_real(member->state->type) || member->state->is_timed)
            continue;
        member->is_slow = is_slow(&compensator->slowness, member);
        if (is_literal(member->is_slow) && !member->is_slow->literal.integer)
            continue;
        /* What all elements share cannot depend on one of them. */
        if (member->state->scope != SCOPE_EACH && !is_fixed_at(member->is_slow, BINDING_GROUP))
            member->is_slow = build_bool(builder, true);
        member->residual = new_residual(builder, member);
        LIST_PUSH(builder->arena, members, member->residual);
        map_put_pointer(&compensator->members, member->state, member);
    }
}

void add_residuals(Builder *builder, Model *model) {
    if (model->real != TYPE_FLOAT)
        return;
    Compensator compensator = {new_rewriter(builder, widen), new_slowness(builder, model), {.arena = builder->arena}};
    for (size_t i = 0; i < model->populations.count; i++)
        note_equations(&compensator.slowness, model->populations.items[i]->members,
                       model->populations.items[i]->method);
    for (size_t i = 0; i < model->projections.count; i++)
        note_equations(&compensator.slowness, model->projections.items[i]->members,
                       model->projections.items[i]->method);
    visit_code(&compensator, model, note);
    for (size_t i = 0; i < model->populations.count; i++)
        give_residuals(&compensator, &model->populations.items[i]->members);
    for (size_t i = 0; i < model->projections.count; i++)
        give_residuals(&compensator, &model->projections.items[i]->members);
    if (compensator.members.count > 0)
        visit_code(&compensator, model, compensate_code);
}
