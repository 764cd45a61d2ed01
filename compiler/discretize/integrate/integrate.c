/* Gathers a system, applies its methods and stores the results. Every method gives the change over a step rather than
 * the new value: that keeps a resting value exactly at rest, and slow decays accurate in float. */
#include "compiler/discretize/integrate/compensate.h"
#include "compiler/discretize/integrate/system.h"

enum { MOST_EQUATIONS = 1000 };

const char *method_name(Method method) {
    switch (method) {
    case METHOD_DEFAULT: break;
    case METHOD_EXACT: return "exact";
    case METHOD_EXPONENTIAL_EULER: return "exponential_euler";
    case METHOD_EULER: return "euler";
    case METHOD_RK2: return "rk2";
    case METHOD_RK4: return "rk4";
    case METHOD_MAGNUS: return "magnus";
    case METHOD_ROSENBROCK: return "rosenbrock";
    }
    return "default";
}

static bool has_equation(const Dynamics *dynamics, const Member *member) {
    return member->derivative && member->trace_block == dynamics->trace_block;
}

static size_t count_equations(const Dynamics *dynamics) {
    size_t count = 0;
    for (size_t i = 0; i < dynamics->members.count; i++)
        count += has_equation(dynamics, dynamics->members.items[i]);
    return count;
}

/* Gathers none if there are too many. */
static bool gather_equations(System *system, const Dynamics *dynamics) {
    size_t count = count_equations(dynamics);
    if (count > MOST_EQUATIONS)
        return false;
    Builder *builder = system->builder;
    system->equations = ARENA_ARRAY(builder->arena, Equation, count);
    for (size_t i = 0; i < dynamics->members.count; i++) {
        const Member *member = dynamics->members.items[i];
        if (!has_equation(dynamics, member))
            continue;
        system->equations[system->count++] = (Equation){.member = member,
                                                        .value = build_own(builder, member->state),
                                                        .derivative = member->derivative,
                                                        .is_held = member->is_held && system->is_held,
                                                        .method = dynamics->method};
    }
    return true;
}

static void linearize(System *system) {
    Array **unknowns = ARENA_ARRAY(system->builder->arena, Array *, system->count);
    for (size_t i = 0; i < system->count; i++)
        unknowns[i] = system->equations[i].member->state;
    Linearizer linearizer = new_linearizer(system->builder, system->count, unknowns);
    for (size_t i = 0; i < system->count; i++)
        system->equations[i].form = linear_form(&linearizer, system->equations[i].derivative);
}

/* An error in text of the library is shown at the group that uses it. */
static SourceSpan users_span(const Dynamics *dynamics, SourceSpan span) {
    return is_users(span) ? span : dynamics->span;
}

static void refuse_method(const Dynamics *dynamics, const Equation *equation, Diagnostics *diagnostics) {
    report_error(diagnostics, users_span(dynamics, dynamics->method_span),
                 "method '%s' cannot integrate '%s' of %s '%s': its equation is not linear in %s",
                 method_name(equation->method), equation->member->name, dynamics->noun, dynamics->name,
                 equation->method == METHOD_EXACT ? "the system's variables" : "its own variable");
    add_hint(diagnostics,
             "use euler, rk2 or rk4, or leave the method out so that each equation gets one that suits it");
}

Expression *append_value(System *system, Block *block, const char *name, Expression *value) {
    return append_real(system->builder, block, name, system->model->real, rewrite(&system->strength_reducer, value));
}

Expression *unless_held(const System *system, const Equation *equation, Expression *value) {
    Builder *builder = system->builder;
    return equation->is_held ? build_select(builder, system->is_held, build_real(builder, 0), value) : value;
}

/* Gives false if the equation does not suit its method. */
static bool integrate_alone(System *system, Equation *equation) {
    switch (equation->method) {
    case METHOD_EXACT: return equation->form->is_linear;
    case METHOD_EXPONENTIAL_EULER: return integrate_by_exponential_euler(system, equation);
    case METHOD_EULER: integrate_by_euler(system, equation); break;
    case METHOD_DEFAULT:
    case METHOD_RK2:
    case METHOD_RK4:
    case METHOD_MAGNUS:
    case METHOD_ROSENBROCK: break;
    }
    return true;
}

static void integrate_after_exact_part(System *system) {
    for (size_t i = 0; i < system->count; i++)
        if (system->equations[i].method == METHOD_MAGNUS)
            integrate_by_magnus(system, &system->equations[i]);
    integrate_by_rosenbrock(system);
}

/* All new values are computed before any is stored. */
static void assign_changes(System *system) {
    Builder *builder = system->builder;
    Block *block = system->block;
    Expression **values = ARENA_ARRAY(builder->arena, Expression *, system->count);
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        values[i] = rewrite(&system->strength_reducer, build_add(builder, equation->value, equation->change));
    }
    gather_divisions(builder, block, values, system->count);
    Block residuals = {0};
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        if (equation->member->residual) {
            Expression *change = rewrite(&system->strength_reducer, unless_held(system, equation, equation->change));
            values[i] = add_with_residual(builder, block, &residuals, equation->member, change, values[i]);
        }
        Expression *value =
            equation->is_held ? build_select(builder, system->is_held, equation->value, values[i]) : values[i];
        values[i] =
            append_temporary(builder, block, arena_format(builder->arena, "next_%s", equation->member->name), value);
    }
    for (size_t i = 0; i < system->count; i++)
        append_assign(builder, block, system->equations[i].value, values[i]);
    append_block(builder, block, residuals);
}

bool is_wholly_exact(Builder *builder, const Model *model, const Dynamics *dynamics) {
    System system = {.builder = builder, .model = model};
    if (!gather_equations(&system, dynamics))
        return false;
    linearize(&system);
    choose_exact_part(&system);
    for (size_t i = 0; i < system.count; i++)
        if (system.equations[i].method != METHOD_EXACT)
            return false;
    return dynamics->method == METHOD_DEFAULT || dynamics->method == METHOD_EXACT;
}

IntegratorList integrate(Builder *builder, const Model *model, const Dynamics *dynamics, Block *block,
                         Diagnostics *diagnostics) {
    System system = {.builder = builder,
                     .model = model,
                     .dynamics = dynamics,
                     .block = block,
                     .strength_reducer = new_strength_reducer(builder),
                     .dt = dynamics->interval ? dynamics->interval : build_real(builder, model->dt),
                     .is_held = dynamics->is_held};
    if (!gather_equations(&system, dynamics))
        report_error(diagnostics, dynamics->span, "%s '%s' has more than %d equations", dynamics->noun, dynamics->name,
                     MOST_EQUATIONS);
    if (dynamics->method != METHOD_EULER)
        freeze_noise(&system);
    linearize(&system);
    if (dynamics->method == METHOD_DEFAULT)
        choose_methods(&system);
    IntegratorList integrators = {0};
    for (size_t i = 0; i < system.count; i++) {
        Equation *equation = &system.equations[i];
        if (!integrate_alone(&system, equation)) {
            refuse_method(dynamics, equation, diagnostics);
            equation->method = METHOD_EULER;
            integrate_by_euler(&system, equation);
        }
        LIST_PUSH(builder->arena, &integrators, (Integrator){equation->member, equation->method});
    }
    if (dynamics->method == METHOD_RK2 || dynamics->method == METHOD_RK4)
        integrate_by_runge_kutta(&system, dynamics->method);
    if (!integrate_exactly(&system)) {
        report_error(diagnostics, dynamics->span, "%s '%s' has more than %d coupled equations to integrate exactly",
                     dynamics->noun, dynamics->name, MOST_COUPLED_EQUATIONS);
        add_hint(diagnostics, "set 'method' to exponential_euler, euler, rk2 or rk4");
        return integrators;
    }
    integrate_after_exact_part(&system);
    assign_changes(&system);
    return integrators;
}
