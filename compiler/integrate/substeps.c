/* Tries the whole step at once, which is all that most neurons need in most steps. Where the error is too large, it
 * takes sub-steps of a length that the error controls. They keep no state from one step to the next. */
#include "compiler/integrate/rosenbrock.h"

/* No sub-step is shorter than the rest of the step, divided by the attempts that are left. */
enum { MOST_ATTEMPTS = 256 };
enum { BISECTIONS = 4 };

static const double FIRST_LENGTH = 0.5, SAFETY = 0.8, MOST_SHRINKING = 0.2, MOST_GROWTH = 4;

typedef struct {
    const Coupled *coupled;
    Expression **progress;       /* the change of each variable so far */
    Expression *passed, *wanted; /* as fractions of the step */
    Expression *attempts_left, *is_done;
} Loop;

/* An error that is NaN shrinks the sub-step most. */
static Expression *growth_of(const Coupled *coupled, const Attempt *attempt) {
    Builder *builder = coupled->system->builder;
    Expression *ratio = build_real(builder, SAFETY * SAFETY / (MOST_GROWTH * MOST_GROWTH));
    for (size_t i = 0; i < coupled->equations.count; i++)
        ratio = build_max(builder, ratio, build_divide(builder, attempt->errors[i], attempt->tolerances[i]));
    Expression *growth =
                   build_divide(builder, build_real(builder, SAFETY), build_unary(builder, OPERATION_SQRT, ratio)),
               *least = build_real(builder, MOST_SHRINKING);
    return build_select(builder, build_less(builder, least, growth), growth, least);
}

/* Whether an event would reset a variable after `progress` and a part of `changes`. Both may be NULL. */
static Expression *would_reset(const Coupled *coupled, bool counts_only_spikes, Expression *const *progress,
                               Expression *const *changes, Expression *part) {
    Builder *builder = coupled->system->builder;
    Replacer then = new_replacer(builder);
    for (size_t i = 0; i < coupled->equations.count; i++) {
        const Equation *equation = coupled->equations.items[i];
        Expression *change = add_parts(builder, progress ? progress[i] : NULL,
                                       changes ? build_multiply(builder, changes[i], part) : NULL);
        if (equation->method == METHOD_ROSENBROCK)
            map_put_pointer(&then.values, equation->member->state, add_parts(builder, equation->value, change));
    }
    Expression *is_due = build_bool(builder, false);
    const ResetList *resets = &coupled->system->dynamics->resets;
    for (size_t k = 0; k < resets->count; k++)
        if (map_get_pointer(&then.values, resets->items[k].state) && (resets->items[k].is_spike || !counts_only_spikes))
            is_due = build_or(builder, is_due, rewrite(&then.rewriter, resets->items[k].condition));
    return is_due;
}

/* Shortens changes that carry the neuron over its threshold, so that its other variables do not see the overshoot,
 * which has no bound in a cell like AdEx. Gives whether they do. */
static Expression *end_at_spike(const Coupled *coupled, Block *block, Expression *const *progress,
                                Expression **changes) {
    System *system = coupled->system;
    Builder *builder = system->builder;
    Expression *part = build_real(builder, 1), *spikes = would_reset(coupled, true, progress, changes, part);
    if (is_literal(spikes))
        return spikes;
    spikes = build_and(builder, spikes, build_not(builder, would_reset(coupled, true, NULL, NULL, NULL)));
    spikes = append_temporary(builder, block, "spikes", spikes);
    for (int halving = 1; halving <= BISECTIONS; halving++) {
        Expression *less = build_subtract(builder, part, build_real(builder, 1.0 / (1 << halving)));
        Expression *is_enough = build_and(builder, spikes, would_reset(coupled, true, progress, changes, less));
        part = keep(system, block, "part", build_select(builder, is_enough, less, part));
    }
    /* The next part up, so that rounding cannot leave the neuron below its threshold. */
    part = build_min(builder, build_add(builder, part, build_real(builder, 1.0 / (1 << BISECTIONS))),
                     build_real(builder, 1));
    for (size_t i = 0; i < coupled->equations.count; i++)
        changes[i] = keep(system, block, "taken", build_multiply(builder, changes[i], part));
    return spikes;
}

/* A solution that runs to infinity ends where any event would reset it. Every lane of a vector runs all of this. */
static void advance(const Loop *loop, Block *block, const Attempt *attempt, Expression *length, Expression *parts) {
    const Coupled *coupled = loop->coupled;
    Builder *builder = coupled->system->builder;
    Expression *zero = build_real(builder, 0), *one = build_real(builder, 1);
    Expression *is_taken =
        append_temporary(builder, block, "is_taken",
                         build_or(builder, attempt->is_accurate, build_equal(builder, parts, loop->attempts_left)));
    for (size_t i = 0; i < coupled->equations.count; i++) {
        Expression *change = build_select(builder, is_taken, attempt->safe_changes[i], zero);
        attempt->changes[i] = keep(coupled->system, block, "taken",
                                   build_select(builder, attempt->is_accurate, attempt->changes[i], change));
    }
    Expression *is_last = build_or(builder, build_at_most(builder, parts, one),
                                   end_at_spike(coupled, block, loop->progress, attempt->changes));
    for (size_t i = 0; i < coupled->equations.count; i++)
        append_assign(builder, block, loop->progress[i], build_add(builder, loop->progress[i], attempt->changes[i]));
    append_assign(builder, block, loop->passed,
                  build_add(builder, loop->passed, build_select(builder, is_taken, length, zero)));
    append_assign(builder, block, loop->attempts_left, build_subtract(builder, loop->attempts_left, one));
    Expression *runs_away = build_and(builder, build_not(builder, attempt->is_accurate),
                                      would_reset(coupled, false, loop->progress, NULL, NULL));
    append_assign(builder, block, loop->is_done, build_and(builder, is_taken, build_or(builder, is_last, runs_away)));
}

/* The rest of the step is cut into equal parts, so that no sliver is left. */
static void append_substeps(const Loop *loop, Block *outer) {
    const Coupled *coupled = loop->coupled;
    System *system = coupled->system;
    Builder *builder = system->builder;
    Block *block = append_for(builder, outer, new_counter(builder, "attempt"), build_int(builder, 0),
                              build_int(builder, MOST_ATTEMPTS));
    outer->items[outer->count - 1]->is_rare = true;
    append_statement(builder, append_if(builder, block, loop->is_done), STATEMENT_BREAK, 0, NULL);
    Expression *rest = build_subtract(builder, build_real(builder, 1), loop->passed);
    Expression *parts = build_unary(builder, OPERATION_CEIL, build_divide(builder, rest, loop->wanted));
    parts = keep(system, block, "parts", build_min(builder, parts, loop->attempts_left));
    Expression *length = keep(system, block, "length", build_divide(builder, rest, parts));
    Attempt attempt = attempt_substep(coupled, block, loop->passed, length, loop->progress);
    Expression *wanted = keep(system, block, "next", build_multiply(builder, length, growth_of(coupled, &attempt)));
    advance(loop, block, &attempt, length, parts);
    append_assign(builder, block, loop->wanted, wanted);
}

void integrate_by_rosenbrock(System *system) {
    Builder *builder = system->builder;
    Block *block = system->block;
    Coupled coupled = gather_coupled(system);
    if (coupled.equations.count == 0)
        return;
    Expression *zero = build_real(builder, 0);
    Attempt whole = attempt_substep(&coupled, block, zero, build_real(builder, 1), NULL);
    end_at_spike(&coupled, block, NULL, whole.changes);
    Loop loop = {&coupled, whole.changes, .is_done = whole.is_accurate};
    for (size_t i = 0; i < coupled.equations.count; i++) {
        loop.progress[i] =
            keep(system, block, "progress", build_select(builder, whole.is_accurate, whole.changes[i], zero));
        if (coupled.equations.items[i]->method == METHOD_ROSENBROCK)
            coupled.equations.items[i]->change = loop.progress[i];
    }
    loop.passed = append_temporary(builder, block, "passed", zero);
    loop.wanted = append_temporary(builder, block, "wanted", build_real(builder, FIRST_LENGTH));
    loop.attempts_left = append_temporary(builder, block, "attempts_left", build_real(builder, MOST_ATTEMPTS));
    append_substeps(&loop, block);
}
