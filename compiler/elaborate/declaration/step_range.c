/* Rounds the times of a schedule to steps, and checks that they leave something to do. */
#include "compiler/elaborate/declaration/step_range.h"

#include "compiler/elaborate/expression/expression.h"

static Expression *read_steps(const Context *context, const SyntaxExpression *syntax, int64_t by_default,
                              const char *what) {
    if (!syntax)
        return build_int(context->builder, by_default);
    return to_steps(context, elaborate_scalar(context, syntax), MAX_STEPS, what).code;
}

static StepRange read_range(const Context *context, const SyntaxSchedule *syntax, const char *noun,
                            bool starts_at_zero) {
    Builder *builder = context->builder;
    StepRange schedule = {.first = read_steps(context, syntax->from, 0, "a start"),
                          .every = read_steps(context, syntax->every, 1, "an interval"),
                          .last = read_steps(context, syntax->until, INT64_MAX, "an end")};
    if (schedule.every && syntax->every)
        schedule.every = require(context, syntax->every->span, is_at_least(builder, schedule.every, 1), schedule.every,
                                 NULL, "the interval of this %s must be at least one step", noun);
    if (!syntax->from && !starts_at_zero)
        schedule.first = schedule.every;
    if (schedule.first && schedule.last && syntax->until)
        schedule.last = require(context, syntax->span, build_at_most(builder, schedule.first, schedule.last),
                                schedule.last, NULL, "this %s ends before it starts: 'until' is earlier than %s", noun,
                                syntax->from ? "'from'" : "its first time");
    return schedule;
}

StepRange read_step_range(const Context *context, const SyntaxSchedule *syntax, const char *noun, bool starts_at_zero) {
    if (!syntax->at)
        return read_range(context, syntax, noun, starts_at_zero);
    if (has_range(syntax)) {
        error_at(context, syntax->span, "'at' names one time, so it cannot go with 'every', 'from' or 'until'");
        return (StepRange){0};
    }
    bool is_word = is_name(syntax->at, "start") || is_name(syntax->at, "end");
    Expression *step = read_steps(context, is_word ? NULL : syntax->at, 0, "a time");
    return (StepRange){step, build_int(context->builder, 1), step};
}
