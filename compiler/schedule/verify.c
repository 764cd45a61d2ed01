/* Checks what the runtime and the backends rely on in a schedule. */
#include "compiler/plan.h"
#include "compiler/schedule/schedule.h"

static bool is_op(const Schedule *schedule, size_t index, SnnOpKind kind, uint32_t operand) {
    return index < schedule->ops.count && schedule->ops.items[index].kind == kind &&
           schedule->ops.items[index].operand == operand;
}

static const char *check_op(const Plan *plan, const Schedule *schedule, size_t index, size_t *runs) {
    SnnOpDescription op = schedule->ops.items[index];
    bool is_between_barriers = op.has_barrier_before && op.has_barrier_after;
    if (op.operand >= (op.kind >= SNN_OP_BROADCAST ? plan->arrays.count : plan->program.kernels.count))
        return "has no such operand";
    if (snn_is_communication(op.kind))
        return op.condition != SNN_ALWAYS && is_between_barriers ? NULL : "communicates without ranks or barriers";
    if (op.kind == SNN_OP_DELIVER)
        return op.has_barrier_before ? NULL : "delivers before all tiles have sent their events";
    const Kernel *kernel = plan->program.kernels.items[op.operand];
    runs[op.operand]++;
    if (!kernel->steps_neurons && !is_between_barriers)
        return "reaches other tiles without barriers";
    if (kernel->is_ordered_reduction && !(is_op(schedule, index - 1, SNN_OP_RECEIVE_TOTALS, op.operand) &&
                                          is_op(schedule, index + 1, SNN_OP_SEND_TOTALS, op.operand)))
        return "does not pass its totals from rank to rank";
    return NULL;
}

static bool ends_in_delivery(const Schedule *schedule, SnnOpRange range) {
    return range.first < range.end && is_op(schedule, range.end - 1, SNN_OP_DELIVER, 0);
}

const char *verify_schedule(Arena *arena, const Plan *plan, const Schedule *schedule) {
    size_t *runs = ARENA_ARRAY(arena, size_t, plan->program.kernels.count);
    for (size_t i = 0; i < schedule->ops.count; i++) {
        const char *fault = check_op(plan, schedule, i, runs);
        if (fault)
            return arena_format(arena, "op %zu %s", i, fault);
    }
    /* A fault is traced to its op by the numbers of the kernel's items, so no two ops may run one kernel. */
    for (size_t i = 0; i < plan->program.kernels.count; i++)
        if (runs[i] != (plan->program.kernels.items[i]->stage.sequence != SEQUENCE_NONE))
            return arena_format(arena, "%zu ops run the kernel %s", runs[i], plan->program.kernels.items[i]->name);
    if (schedule->fuses_steps && count_kernels(schedule, schedule->step) != 1)
        return "steps are fused, though other kernels come between them";
    bool has_initial = schedule->initial.first < schedule->initial.end;
    if (plan->has_static_table && !(ends_in_delivery(schedule, schedule->epoch_end) &&
                                    (!has_initial || ends_in_delivery(schedule, schedule->initial))))
        return "events of the static table are not delivered";
    return NULL;
}
