/* Chooses a method for each equation, and writes the explicit ones. Every method gives the change over a step rather
 * than the new value: that keeps a resting value exactly at rest, and slow decays accurate in float. */
#include "compiler/integrate/system.h"

#include <math.h>

enum { MOST_EQUATIONS = 1000 };
enum { LONGEST_TIME_CONSTANT = 100000 }; /* in steps; beyond it, float loses most digits of each change */

const char *method_name(Method method) {
    switch (method) {
    case METHOD_DEFAULT: break;
    case METHOD_EXACT: return "exact";
    case METHOD_EXPONENTIAL_EULER: return "exponential_euler";
    case METHOD_EULER: return "euler";
    case METHOD_RK2: return "rk2";
    case METHOD_RK4: return "rk4";
    }
    return "default";
}

static bool has_equation(const Dynamics *dynamics, const Member *member) {
    return member->derivative && member->guest == dynamics->guest;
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
    Array **unknowns = ARENA_ARRAY(builder->arena, Array *, count);
    for (size_t i = 0; i < dynamics->members.count; i++) {
        const Member *member = dynamics->members.items[i];
        if (!has_equation(dynamics, member))
            continue;
        unknowns[system->count] = member->state;
        system->equations[system->count++] = (Equation){.member = member,
                                                        .value = build_own(builder, member->state),
                                                        .derivative = member->derivative,
                                                        .is_held = member->is_held && system->is_held,
                                                        .method = dynamics->method};
    }
    Linearizer linearizer = new_linearizer(builder, system->count, unknowns);
    for (size_t i = 0; i < system->count; i++)
        system->equations[i].form = linear_form(&linearizer, system->equations[i].derivative);
    return true;
}

static bool can_stay_exact(const System *system, const Equation *equation) {
    for (size_t j = 0; j < system->count; j++) {
        const Expression *slope = slope_of(equation->form, j);
        if (slope && (!is_fixed_at(slope, LEVEL_ELEMENT) || system->equations[j].method != METHOD_EXACT))
            return false;
    }
    return equation->form->is_linear;
}

/* Starts from all equations and drops those that do not qualify, until all that are left do. */
static void choose_exact_part(System *system) {
    for (size_t i = 0; i < system->count; i++)
        system->equations[i].method = METHOD_EXACT;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < system->count; i++) {
            Equation *equation = &system->equations[i];
            if (equation->method == METHOD_EXACT && !can_stay_exact(system, equation)) {
                equation->method = METHOD_DEFAULT;
                has_changed = true;
            }
        }
    }
}

/* Text of the library is blamed on the group that uses it. */
static SourceSpan blame(const Dynamics *dynamics, SourceSpan span) { return is_users(span) ? span : dynamics->span; }

static void refuse_method(const Dynamics *dynamics, const Equation *equation, Diagnostics *diagnostics) {
    report_error(diagnostics, blame(dynamics, dynamics->method_span),
                 "method '%s' cannot integrate '%s' of %s '%s': its equation is not linear in %s",
                 method_name(equation->method), equation->member->name, dynamics->noun, dynamics->name,
                 equation->method == METHOD_EXACT ? "the system's variables" : "its own variable");
    add_hint(diagnostics,
             "use euler, rk2 or rk4, or leave the method out so that each equation gets one that suits it");
}

static void warn_if_slow(const System *system, const Dynamics *dynamics, const Equation *equation,
                         const Expression *slope, Diagnostics *diagnostics) {
    if (system->model->real != TYPE_FLOAT || dynamics->interval || !slope || !is_literal(slope) ||
        slope->literal.real == 0)
        return;
    double steps = 1 / (fabs(slope->literal.real) * system->model->dt);
    if (steps <= LONGEST_TIME_CONSTANT * (1 + 1e-9))
        return;
    report_warning(diagnostics, blame(dynamics, equation->member->equation_span),
                   "the time constant of '%s' is %.6g steps, too long to integrate accurately in float",
                   equation->member->name, steps);
    add_hint(diagnostics, "set 'precision = double' in the model, or use a longer dt");
}

static void integrate_alone(System *system, const Dynamics *dynamics, Equation *equation, Diagnostics *diagnostics) {
    Builder *builder = system->builder;
    Linearizer linearizer = new_linearizer(builder, 1, &equation->member->state);
    const LinearForm *own = linear_form(&linearizer, equation->derivative);
    Expression *slope = slope_of(own, 0);
    warn_if_slow(system, dynamics, equation, slope, diagnostics);
    if (equation->method == METHOD_DEFAULT)
        equation->method = own->is_linear ? METHOD_EXPONENTIAL_EULER : METHOD_EULER;
    if ((equation->method == METHOD_EXACT && !equation->form->is_linear) ||
        (equation->method == METHOD_EXPONENTIAL_EULER && !own->is_linear)) {
        refuse_method(dynamics, equation, diagnostics);
        equation->method = METHOD_EULER;
    }
    equation->change = build_multiply(builder, equation->derivative, system->dt);
    if (equation->method == METHOD_EXPONENTIAL_EULER && slope) {
        Expression *damping = build_unary(builder, OPERATION_EXPREL, build_multiply(builder, slope, system->dt));
        equation->change = build_multiply(builder, equation->derivative, build_multiply(builder, damping, system->dt));
    }
}

/* The derivatives at `fraction` of a step along `slopes`. */
static Expression **derive_ahead(const System *system, Expression **slopes, double fraction) {
    Builder *builder = system->builder;
    Variable *time = system->model->builtins.time;
    Expression *reach = build_real(builder, fraction * system->model->dt);
    Replacer replacer = new_replacer(builder);
    map_put_pointer(&replacer.values, time, build_add(builder, build_variable(builder, time), reach));
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        Expression *ahead = build_add(builder, equation->value, build_multiply(builder, slopes[i], reach));
        if (equation->is_held)
            ahead = build_select(builder, system->is_held, equation->value, ahead);
        map_put_pointer(&replacer.values, equation->member->state, ahead);
    }
    Expression **derivatives = ARENA_ARRAY(builder->arena, Expression *, system->count);
    for (size_t i = 0; i < system->count; i++)
        derivatives[i] = rewrite(&replacer.rewriter, system->equations[i].derivative);
    return derivatives;
}

static void integrate_in_stages(System *system, Method method) {
    Builder *builder = system->builder;
    Expression **first = ARENA_ARRAY(builder->arena, Expression *, system->count);
    for (size_t i = 0; i < system->count; i++)
        first[i] = system->equations[i].derivative;
    Expression **second = derive_ahead(system, first, 0.5);
    if (method == METHOD_RK2) {
        for (size_t i = 0; i < system->count; i++)
            system->equations[i].change = build_multiply(builder, second[i], system->dt);
        return;
    }
    Expression **third = derive_ahead(system, second, 0.5), **fourth = derive_ahead(system, third, 1);
    for (size_t i = 0; i < system->count; i++) {
        Expression *middle = build_multiply(builder, build_add(builder, second[i], third[i]), build_real(builder, 2));
        Expression *sum = build_add(builder, build_add(builder, first[i], fourth[i]), middle);
        system->equations[i].change = build_multiply(builder, sum, build_real(builder, system->model->dt / 6));
    }
}

/* All new values are computed before any is stored. */
static void assign_changes(const System *system, Block *block) {
    Builder *builder = system->builder;
    Rewriter tightener = new_tightener(builder);
    Expression **values = ARENA_ARRAY(builder->arena, Expression *, system->count);
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        values[i] = rewrite(&tightener, build_add(builder, equation->value, equation->change));
    }
    gather_divisions(builder, block, values, system->count);
    for (size_t i = 0; i < system->count; i++) {
        const Equation *equation = &system->equations[i];
        Expression *value =
            equation->is_held ? build_select(builder, system->is_held, equation->value, values[i]) : values[i];
        values[i] =
            append_temporary(builder, block, arena_format(builder->arena, "next_%s", equation->member->name), value);
    }
    for (size_t i = 0; i < system->count; i++)
        append_assign(builder, block, system->equations[i].value, values[i]);
}

bool is_wholly_exact(Builder *builder, const Model *model, const Dynamics *dynamics) {
    System system = {.builder = builder, .model = model};
    if (!gather_equations(&system, dynamics))
        return false;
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
                     .dt = dynamics->interval ? dynamics->interval : build_real(builder, model->dt),
                     .is_held = dynamics->is_held};
    if (!gather_equations(&system, dynamics))
        report_error(diagnostics, dynamics->span, "%s '%s' has more than %d equations", dynamics->noun, dynamics->name,
                     MOST_EQUATIONS);
    if (dynamics->method == METHOD_DEFAULT)
        choose_exact_part(&system);
    IntegratorList integrators = {0};
    for (size_t i = 0; i < system.count; i++) {
        integrate_alone(&system, dynamics, &system.equations[i], diagnostics);
        LIST_PUSH(builder->arena, &integrators, (Integrator){system.equations[i].member, system.equations[i].method});
    }
    if (dynamics->method == METHOD_RK2 || dynamics->method == METHOD_RK4)
        integrate_in_stages(&system, dynamics->method);
    if (!integrate_exactly(&system)) {
        report_error(diagnostics, dynamics->span, "%s '%s' has more than %d coupled equations to integrate exactly",
                     dynamics->noun, dynamics->name, MOST_COUPLED_EQUATIONS);
        add_hint(diagnostics, "set 'method' to exponential_euler, euler, rk2 or rk4");
    }
    assign_changes(&system, block);
    return integrators;
}
