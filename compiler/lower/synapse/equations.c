/* Solves the equations of synapses: at every step, or only when needed if they are linear and undisturbed. */
#include "compiler/lower/cells.h"

/* To the integrator, a param that an update writes is as fixed as any other. `cells` turns it back into its cell. */
static Dynamics dynamics_of(const Synapses *synapses, Replacer *cells) {
    Builder *builder = synapses->builder;
    const Projection *projection = synapses->projection;
    Dynamics dynamics = {.noun = "projection",
                         .name = projection->name,
                         .span = projection->span,
                         .method = projection->method,
                         .method_span = projection->method_span};
    Replacer params = new_replacer(builder);
    *cells = new_replacer(builder);
    for (size_t i = 0; i < projection->members.count; i++) {
        const Member *member = projection->members.items[i];
        if (member->kind != MEMBER_PARAM)
            continue;
        Expression *cell = build_own(builder, member->state);
        Variable *param = new_placeholder(builder, member->name, cell->type, BINDING_ELEMENT);
        map_put_pointer(&params.values, member->state, build_variable(builder, param));
        map_put_pointer(&cells->values, param, cell);
    }
    for (size_t i = 0; i < projection->members.count; i++) {
        Member *member = arena_copy(builder->arena, projection->members.items[i], sizeof *member);
        member->derivative = member->derivative ? rewrite(&params.rewriter, member->derivative) : NULL;
        LIST_PUSH(builder->arena, &dynamics.members, member);
    }
    return dynamics;
}

static Block solve_equations(const Synapses *synapses, const Dynamics *dynamics, Replacer *cells) {
    Lowering *lowering = synapses->lowering;
    Block code = {0};
    lowering->plan->integrators[group_number(lowering, synapses->hoister.owner)] =
        integrate(synapses->builder, lowering->model, dynamics, &code, lowering->diagnostics);
    return rewrite_block(&cells->rewriter, code);
}

static bool has_equations(const Projection *projection) {
    for (size_t i = 0; i < projection->members.count; i++)
        if (projection->members.items[i]->derivative)
            return true;
    return false;
}

/* Whether an equation is of a time, which needs the interval in double. */
static bool has_clock(const Projection *projection) {
    for (size_t i = 0; i < projection->members.count; i++)
        if (projection->members.items[i]->derivative && projection->members.items[i]->state->is_timed)
            return true;
    return false;
}

/* Whether nothing but the synapse's own handlers and updates can change its equations. */
static bool is_undisturbed(const Synapses *synapses) {
    const Projection *projection = synapses->projection;
    Uses uses = new_uses(synapses->builder->arena);
    for (size_t i = 0; i < projection->members.count; i++)
        add_expression_uses(&uses, projection->members.items[i]->derivative);
    for (size_t i = 0; i < uses.cells.count; i++)
        if (uses.cells.items[i]->scope == SCOPE_GLOBAL)
            return false;
    return projection->on_step.count == 0 && uses.foreigns.count == 0 && !uses.draws_in_steps &&
           !is_used(&uses, synapses->builtins->time) && !is_used(&uses, synapses->builtins->step);
}

void plan_equations(Synapses *synapses) {
    Lowering *lowering = synapses->lowering;
    Builder *builder = synapses->builder;
    Replacer cells;
    Dynamics dynamics = dynamics_of(synapses, &cells);
    if (!has_equations(synapses->projection) || !is_undisturbed(synapses) ||
        !is_wholly_exact(builder, lowering->model, &dynamics))
        return;
    synapses->updated = new_cells(lowering, synapses->hoister.owner, "updated", TYPE_INT, SCOPE_EACH);
    Expression *step = build_variable(builder, synapses->builtins->step),
               *updated = build_own(builder, synapses->updated);
    Expression *elapsed = build_min(builder, build_subtract(builder, step, updated), build_int(builder, INT32_MAX));
    elapsed = has_clock(synapses->projection) ? elapsed : build_convert(builder, TYPE_INT32, elapsed);
    dynamics.interval =
        build_multiply(builder, build_convert(builder, TYPE_DOUBLE, elapsed), build_real(builder, lowering->model->dt));
    synapses->lazy_update = solve_equations(synapses, &dynamics, &cells);
    append_assign(builder, &synapses->lazy_update, updated, step);
}

Block step_equations(const Synapses *synapses) {
    if (synapses->updated)
        return (Block){0};
    Replacer cells;
    Dynamics dynamics = dynamics_of(synapses, &cells);
    return solve_equations(synapses, &dynamics, &cells);
}
