/* Brings a simulation up to date with new params or data. The derive kernel runs again, and then a kernel's table tells
 * whether it reads anything that has changed. */
#include "runtime/build/changes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    SnnArrayId id;
    uint64_t length;
    void *cells;
} OldArray;

static size_t scalar_bytes(const SnnChange *change) { return change->simulation->pool_bytes[SNN_POOL_SCALARS]; }

bool snn_begin_change(SnnSimulation *simulation, SnnChange *change) {
    *change = (SnnChange){.simulation = simulation};
    if (!snn_require_sound(simulation) || !snn_settle(simulation))
        return false;
    change->is_changed = snn_allocate(simulation, simulation->model->array_count, sizeof(bool));
    change->old_scalars = change->is_changed ? snn_allocate(simulation, scalar_bytes(change), 1) : NULL;
    if (change->old_scalars)
        memcpy(change->old_scalars, simulation->scalars, scalar_bytes(change));
    return change->old_scalars != NULL;
}

bool snn_change_array(SnnChange *change, SnnArrayId array, const void *cells, uint64_t length) {
    SnnSimulation *simulation = change->simulation;
    OldArray old = {array, simulation->arrays[array].length, snn_download(simulation, array)};
    if (!old.cells || !snn_buffer_append(&change->old_arrays, &old, sizeof old)) {
        free(old.cells);
        return old.cells && snn_fail_for_memory(simulation);
    }
    change->is_changed[array] =
        length != old.length || memcmp(cells, old.cells, length * snn_form(simulation->model, array)->cell_bytes) != 0;
    return snn_replace_array(simulation, array, cells, length);
}

/* ---- What is affected ---- */

static void note_changed_scalars(SnnChange *change) {
    const SnnSimulation *simulation = change->simulation;
    for (SnnArrayId id = 1; id < simulation->model->array_count; id++)
        if (snn_form(simulation->model, id)->pool == SNN_POOL_SCALARS)
            change->is_changed[id] =
                *snn_scalar(simulation, id) != change->old_scalars[snn_scalar(simulation, id) - simulation->scalars];
}

/* The name of the first group whose part of the kernel is affected, or NULL. */
static const char *affected_group(const SnnChange *change, SnnKernel kernel) {
    const SnnModelDescription *model = change->simulation->model;
    for (size_t index = 0; index < model->kernels[kernel].merged_count; index++) {
        const SnnMergedDescription *merged = &model->kernels[kernel].merged[index];
        for (uint32_t group = 0; group < merged->group_count; group++)
            for (size_t column = 0; column < merged->column_count; column++)
                if (merged->columns[column].kind != SNN_COLUMN_CONSTANT &&
                    change->is_changed[snn_column_cell(&merged->columns[column], group)])
                    return model->group_names[merged->groups[group]];
    }
    return NULL;
}

static bool check_what_is_fixed(const SnnChange *change) {
    SnnSimulation *simulation = change->simulation;
    const char *projection = affected_group(change, SNN_KERNEL_MEASURE);
    if (projection)
        return snn_fail(simulation, SNN_ERROR_USAGE,
                        "this would change the delays of '%s', whose synapses have state or read it; set it before the "
                        "simulation is built",
                        projection);
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (change->is_changed[recording->first] || change->is_changed[recording->every] ||
            change->is_changed[recording->last])
            return snn_fail(simulation, SNN_ERROR_USAGE,
                            "this would change when '%s' is recorded; set it before the simulation is built",
                            recording->name);
    }
    return true;
}

bool snn_require_no_effect(SnnChange *change, const char *parameter) {
    SnnSimulation *simulation = change->simulation;
    if (!snn_run_kernel(simulation, SNN_KERNEL_DERIVE))
        return false;
    note_changed_scalars(change);
    const char *group = affected_group(change, SNN_KERNEL_TIMETABLE);
    for (SnnKernel kernel = SNN_KERNEL_COUNT; !group && kernel < simulation->model->kernel_count; kernel++)
        group = affected_group(change, kernel);
    return !group || snn_fail(simulation, SNN_ERROR_USAGE,
                              "param '%s' would change '%s', but not the connectivity that was made from it; set it "
                              "before the simulation is built, or give connectivity a param of its own",
                              parameter, group);
}

/* ---- Following ---- */

static bool run_if_affected(const SnnChange *change, SnnKernel kernel) {
    return !affected_group(change, kernel) || snn_run_kernel(change->simulation, kernel);
}

/* The time that has passed did so under the old values. */
static bool catch_up(SnnChange *change) {
    if (!affected_group(change, SNN_KERNEL_CATCH_UP) && !affected_group(change, SNN_KERNEL_REFRESH))
        return true;
    uint64_t *scalars = change->simulation->scalars;
    change->simulation->scalars = change->old_scalars;
    bool is_done = snn_run_kernel(change->simulation, SNN_KERNEL_CATCH_UP);
    change->simulation->scalars = scalars;
    return is_done;
}

static bool rebuild_static_table(SnnChange *change) {
    SnnSimulation *simulation = change->simulation;
    if (!affected_group(change, SNN_KERNEL_COUNT) && !affected_group(change, SNN_KERNEL_FILL) &&
        !affected_group(change, SNN_KERNEL_SURVEY))
        return true;
    return (change->carried.amounts || snn_lift_rings(simulation, &change->carried)) &&
           snn_build_static_table(simulation, &change->carried) && snn_lower_rings(simulation, &change->carried) &&
           snn_plan_steps(simulation);
}

static bool recompute(SnnChange *change) {
    SnnSimulation *simulation = change->simulation;
    return run_if_affected(change, SNN_KERNEL_REFRESH) &&
           (!affected_group(change, SNN_KERNEL_TIMETABLE) || snn_sort_timetables(simulation)) &&
           rebuild_static_table(change) &&
           (!affected_group(change, SNN_KERNEL_EXPORT) || snn_export_synapses(simulation));
}

static bool undo(SnnChange *change, bool has_recomputed) {
    SnnSimulation *simulation = change->simulation;
    const OldArray *old = (const OldArray *)change->old_arrays.bytes;
    for (size_t index = change->old_arrays.length / sizeof *old; index-- > 0;)
        if (!snn_replace_array(simulation, old[index].id, old[index].cells, old[index].length))
            return false;
    memcpy(simulation->scalars, change->old_scalars, scalar_bytes(change));
    return snn_run_kernel(simulation, SNN_KERNEL_DERIVE) && (!has_recomputed || recompute(change)) &&
           snn_load_stages(simulation);
}

static bool follow(SnnChange *change, bool is_made) {
    SnnSimulation *simulation = change->simulation;
    bool is_derived = is_made && snn_run_kernel(simulation, SNN_KERNEL_DERIVE);
    note_changed_scalars(change);
    bool is_allowed = is_derived && check_what_is_fixed(change) && run_if_affected(change, SNN_KERNEL_RECHECK) &&
                      (!affected_group(change, SNN_KERNEL_COUPLING) || snn_check_coupling(simulation)) &&
                      catch_up(change);
    if (is_allowed && recompute(change) && snn_load_stages(simulation))
        return true;
    simulation->is_broken = simulation->is_broken || !undo(change, is_allowed);
    return false;
}

bool snn_end_change(SnnChange *change, bool is_made) {
    bool is_done = change->old_scalars && follow(change, is_made);
    const OldArray *old = (const OldArray *)change->old_arrays.bytes;
    for (size_t index = 0; index < change->old_arrays.length / sizeof *old; index++)
        free(old[index].cells);
    snn_buffer_free(&change->old_arrays);
    free(change->old_scalars);
    free(change->is_changed);
    free(change->carried.amounts);
    free(change->carried.largest);
    return is_done;
}
