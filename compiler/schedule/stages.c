/* The kernels that run as a simulation goes, and their order. */
#include "compiler/lower/lowering.h"

#include <stdlib.h>

SnnKernel new_kernel(Lowering *lowering, const char *name, bool steps_neurons) {
    Arena *arena = lowering->builder->arena;
    KernelProgram *program = &lowering->plan->program;
    Kernel *kernel = ARENA_NEW(arena, Kernel);
    bool is_common = program->kernels.count < SNN_COMMON_KERNELS;
    *kernel = (Kernel){.name = is_common ? name : arena_format(arena, "%s%zu", name, program->kernels.count),
                       .steps_neurons = steps_neurons};
    LIST_PUSH(arena, &program->kernels, kernel);
    return (SnnKernel)program->kernels.count - 1;
}

static SnnKernel find_stage(Lowering *lowering, StageList *stages, Stage wanted, const char *name) {
    for (size_t i = 0; i < stages->count; i++)
        if (stages->items[i].phase == wanted.phase && stages->items[i].position == wanted.position)
            return stages->items[i].kernel;
    if (name)
        wanted.kernel = new_kernel(lowering, name, stages == &lowering->step_stages && wanted.position == 0);
    LIST_PUSH(lowering->builder->arena, stages, wanted);
    return wanted.kernel;
}

SnnKernel step_stage(Lowering *lowering, int64_t phase, int position) {
    const char *name = position > 0 ? "synapses" : phase == lowering->first_phase ? NULL : "advance";
    return find_stage(lowering, &lowering->step_stages, (Stage){phase, position, SNN_KERNEL_ADVANCE}, name);
}

SnnKernel sampling_stage(Lowering *lowering) {
    return find_stage(lowering, &lowering->step_stages, (Stage){lowering->first_phase, -1, 0}, "samples");
}

SnnKernel initial_stage(Lowering *lowering, int position) {
    return find_stage(lowering, &lowering->initial_stages, (Stage){0, position, SNN_KERNEL_START},
                      position == INITIAL_NEURONS ? NULL : "opening");
}

SnnKernel new_update_stage(Lowering *lowering) {
    SnnKernel kernel = new_kernel(lowering, "update", false);
    LIST_PUSH(lowering->builder->arena, &lowering->update_stages, kernel);
    return kernel;
}

static int compare_stages(const void *left, const void *right) {
    const Stage *a = left, *b = right;
    return a->phase != b->phase ? (a->phase > b->phase) - (a->phase < b->phase) : a->position - b->position;
}

static SnnStageRange add_in_order(Lowering *lowering, StageList *stages) {
    Plan *plan = lowering->plan;
    uint32_t first = (uint32_t)plan->stages.count;
    if (stages->count > 0)
        qsort(stages->items, stages->count, sizeof(Stage), compare_stages);
    for (size_t i = 0; i < stages->count; i++)
        LIST_PUSH(lowering->builder->arena, &plan->stages, stages->items[i].kernel);
    return (SnnStageRange){first, (uint32_t)plan->stages.count};
}

void order_stages(Lowering *lowering) {
    Plan *plan = lowering->plan;
    plan->step_stages = add_in_order(lowering, &lowering->step_stages);
    plan->program.may_reside = plan->stages.count == 1;
    for (size_t i = 0; i < plan->updates.count; i++) {
        plan->updates.items[i].stages.first += plan->step_stages.end;
        plan->updates.items[i].stages.end += plan->step_stages.end;
    }
    for (size_t i = 0; i < lowering->update_stages.count; i++)
        LIST_PUSH(lowering->builder->arena, &plan->stages, lowering->update_stages.items[i]);
    plan->initial_stages = add_in_order(lowering, &lowering->initial_stages);
}

/* ---- The time in them ---- */

Block *open_stage(Lowering *lowering, Block *block) {
    Builder *builder = lowering->builder;
    block = append_if(builder, block, build_effect(builder, TYPE_BOOL, "snn_is_stage_due", true, 0, NULL));
    append_declare(builder, block, lowering->model->builtins.running_step,
                   build_effect(builder, TYPE_INT, "snn_running_step", true, 0, NULL));
    return block;
}

void open_between_steps(Lowering *lowering, Block *block) {
    Builder *builder = lowering->builder;
    Expression *step = build_effect(builder, TYPE_INT, "snn_present_step", true, 0, NULL);
    append_declare(builder, block, lowering->model->builtins.running_step,
                   build_subtract(builder, step, build_int(builder, 1)));
}

Expression *time_of(const Lowering *lowering, Expression *step) {
    Builder *builder = lowering->builder;
    Expression *scaled = build_multiply(builder, build_convert(builder, TYPE_DOUBLE, step),
                                        build_real(builder, lowering->plan->dt_numerator));
    return build_divide(builder, scaled, build_real(builder, lowering->plan->dt_denominator));
}

Expression *end_stamp(const Lowering *lowering) {
    return build_add(lowering->builder, read_builtin(lowering, lowering->model->builtins.running_step),
                     build_int(lowering->builder, 1));
}

void declare_time(Lowering *lowering, Block *block, bool is_at_end) {
    const Builtins *builtins = &lowering->model->builtins;
    append_declare(lowering->builder, block, builtins->step,
                   is_at_end ? end_stamp(lowering) : read_builtin(lowering, builtins->running_step));
    append_declare(lowering->builder, block, builtins->time, time_of(lowering, read_builtin(lowering, builtins->step)));
}
