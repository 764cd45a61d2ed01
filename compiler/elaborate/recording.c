/* What a recording holds, when it samples, and what its file is called. */
#include "compiler/elaborate/recording.h"

#include "compiler/elaborate/array.h"
#include "compiler/elaborate/expression.h"
#include "compiler/elaborate/label.h"
#include "compiler/elaborate/name.h"

#include <string.h>

/* With ".npy", and a suffix for the time that it is being written, a name must fit any file system's 255 bytes. */
enum { MAX_NAME_LENGTH = 240 };
#define MAX_STEP (INT64_C(1) << 53)

static void read_value(const Context *outer, Reference reference, Recording *recording) {
    Instance *instance = reference.instance;
    Context context = instance_context(outer->elaborator, instance, instance->members, MODE_STEP, "");
    Value value = read_member(&context, reference, recording->span, false);
    value.span = recording->span;
    value = expect_scalar(&context, value);
    recording->kind = reference.group->projection ? RECORDING_SYNAPSE_VALUES : RECORDING_NEURONS;
    recording->value = value.code;
    recording->unit = unit_text(context.arena, value.dimension);
}

static bool read_target(const Context *context, Reference reference, Recording *recording) {
    const Symbol *member = reference.member;
    if (!member && reference.group->population) {
        error_at(context, recording->span, "a recording of a population needs a member or an event");
        hint(context, "name it after a dot, as in '.spike' or '.v'");
        return false;
    }
    recording->projection = reference.group->projection;
    recording->slice = reference.slice;
    recording->is_flat = reference.is_sliced;
    recording->name = arena_format(context->arena, "%s.%s%s", reference.group->name, reference.instance->prefix,
                                   member ? member->name : "synapses");
    if (!member) {
        recording->kind = RECORDING_SYNAPSES;
    } else if (member->kind == SYMBOL_EVENT) {
        recording->kind = RECORDING_EVENTS;
        recording->event = member->event;
    } else {
        read_value(context, reference, recording);
    }
    return true;
}

static Expression *read_steps(const Context *context, const SyntaxExpression *syntax, int64_t standard,
                              const char *what) {
    if (!syntax)
        return build_int(context->builder, standard);
    return to_steps(context, elaborate_scalar(context, syntax), MAX_STEP, what).code;
}

static void read_moment(const Context *context, const SyntaxExpression *at, Recording *recording) {
    recording->is_at_end = is_name(at, "end");
    if (recording->is_at_end)
        return;
    Expression *step = read_steps(context, is_name(at, "start") ? NULL : at, 0, "a sample time");
    recording->first = recording->last = step;
    const Model *model = context->elaborator->model;
    if (step && is_literal(step) && ((double)step->literal.integer + 0.5) * model->dt > model->duration) {
        warning_at(context, at->span, "samples stop before the duration, so none is taken at this time");
        hint(context, "'at end' samples after the last step");
    }
}

static void read_window(const Context *context, const SyntaxSchedule *schedule, Recording *recording) {
    Builder *builder = context->builder;
    Expression *first = recording->first = read_steps(context, schedule->from, 0, "a start");
    Expression *last = read_steps(context, schedule->until, INT64_MAX, "an end");
    Expression *every = read_steps(context, schedule->every, 1, "an interval");
    if (every && schedule->every)
        recording->every = require(context, schedule->every->span, is_at_least(builder, every, 1), every, NULL,
                                   "the interval of a recording must be at least one step");
    if (first && last && schedule->until)
        recording->last = require(context, schedule->span, build_binary(builder, OPERATION_LESS_EQUAL, first, last),
                                  last, NULL, "this recording ends before it starts: 'until' is earlier than 'from'");
}

static void read_schedule(const Context *context, const SyntaxSchedule *schedule, Recording *recording) {
    recording->first = build_int(context->builder, 0);
    recording->every = build_int(context->builder, 1);
    recording->last = build_int(context->builder, INT64_MAX);
    bool has_window = schedule->every || schedule->from || schedule->until;
    if (schedule->at && has_window) {
        error_at(context, schedule->span, "'at' takes one sample, so it cannot go with 'every', 'from' or 'until'");
    } else if (recording->kind == RECORDING_EVENTS && (schedule->every || schedule->at)) {
        error_at(context, schedule->span, "events are recorded as they happen, so they take no 'every' or 'at'");
        hint(context, "'from' and 'until' narrow the time");
    } else if (recording->kind == RECORDING_SYNAPSES) {
        recording->is_at_end = true;
        if (has_window || (schedule->at && !is_name(schedule->at, "end")))
            error_at(context, schedule->span, "the synapses themselves are recorded once, at the end");
    } else if (schedule->at) {
        read_moment(context, schedule->at, recording);
    } else {
        read_window(context, schedule, recording);
    }
}

static void name_recording(const Context *context, const SyntaxLabel *alias, Recording *recording) {
    SourceSpan span = alias->name.text ? alias->name.span : recording->span;
    Label label = {.text = recording->name};
    if (alias->name.text && !read_label(context, alias, &label))
        return;
    recording->name = label.text;
    if (strlen(label.text) > MAX_NAME_LENGTH) {
        error_at(context, span, "the name of this recording is too long for a file: it has over %d bytes",
                 MAX_NAME_LENGTH);
        hint(context, "give it a shorter one with 'as name'");
    } else if (!take_name(context, "recording", label.text, span)) {
        hint(context, "each has a file of its own; name one with 'as name', or 'as name[i]' in a loop");
    }
}

void elaborate_recording(const Context *context, const SyntaxDeclaration *declaration) {
    const SyntaxRecord *syntax = &declaration->record;
    Reference reference = resolve(context, syntax->target);
    Recording *recording = ARENA_NEW(context->arena, Recording);
    recording->span = syntax->target->span;
    if (!reference.instance || !read_target(context, reference, recording))
        return;
    read_schedule(context, &syntax->schedule, recording);
    name_recording(context, &syntax->alias, recording);
    LIST_PUSH(context->arena, &context->elaborator->model->recordings, recording);
}
