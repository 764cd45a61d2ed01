/* Creates, builds and destroys a simulation. */
#include "runtime/devices/device.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>

SnnSimulation *snn_create(void) {
    SnnSimulation *simulation = calloc(1, sizeof *simulation);
    if (!simulation)
        return NULL;
    simulation->model = &snn_model;
    simulation->layout.sources = snn_model.source_count;
    simulation->stamp_expiry = INT64_MAX;
    simulation->data = snn_allocate(simulation, snn_model.file_count, sizeof(SnnDataChoice));
    simulation->views = snn_allocate(simulation, snn_model.view_count, sizeof(SnnView));
    simulation->ranks.world = snn_world();
    simulation->ranks.starts = snn_allocate(simulation, simulation->ranks.world.count + 1, sizeof(uint64_t));
    simulation->ranks.remote_event_counts = snn_allocate(simulation, snn_model.event_counter_count, sizeof(uint64_t));
    if (!simulation->ranks.starts || !simulation->ranks.remote_event_counts || !simulation->data ||
        !simulation->views || !snn_create_arrays(simulation)) {
        snn_destroy(simulation);
        return NULL;
    }
    *snn_scalar(simulation, snn_model.seed) = snn_model.default_seed;
    return simulation;
}

void snn_destroy(SnnSimulation *simulation) {
    if (!simulation)
        return;
    snn_device_close(simulation);
    snn_dismiss_deputy(simulation);
    snn_free_recorders(simulation);
    snn_free_ranks(simulation);
    snn_buffer_free(&simulation->ops);
    snn_free_log(simulation);
    snn_buffer_free(&simulation->injections);
    snn_buffer_free(&simulation->own_checkpoints);
    for (size_t index = 0; simulation->data && index < simulation->model->file_count; index++)
        free(simulation->data[index].path);
    free(simulation->data);
    snn_free_views(simulation, simulation->views);
    free(simulation->arrays);
    free(simulation->scalars);
    free(simulation->tables);
    free(simulation->table_starts);
    free(simulation->run_addresses);
    free(simulation->event_counts);
    free(simulation);
}

void snn_put_callbacks(SnnSimulation *simulation, const SnnCallbacks *callbacks, size_t size) {
    snn_copy_struct(&simulation->callbacks, sizeof simulation->callbacks, callbacks, size);
}

static bool construct(SnnSimulation *simulation) {
    return snn_load_data(simulation) && snn_check_budget(simulation) && snn_place_state(simulation) &&
           snn_place_tables(simulation) && snn_plan_visits(simulation) &&
           snn_allocate_pool(simulation, SNN_POOL_SCALARS, simulation->pool_bytes[SNN_POOL_SCALARS]) &&
           snn_place_chunks(simulation, 0) && snn_assign_runs(simulation) &&
           snn_run_kernel(simulation, SNN_KERNEL_DERIVE) && snn_check_budget(simulation) &&
           snn_run_kernel(simulation, SNN_KERNEL_PRESET) && snn_run_kernel(simulation, SNN_KERNEL_INITIALISE) &&
           snn_sort_lists(simulation) && snn_find_own_synapses(simulation) && snn_build_synapses(simulation) &&
           snn_check_coupling(simulation) && snn_plan_exchanges(simulation) &&
           snn_build_static_table(simulation, &(SnnCarried){0}) && snn_prepare_recorders(simulation) &&
           snn_prepare_steps(simulation);
}

SnnStatus snn_build(SnnSimulation *simulation) {
    SNN_ENTER;
    if (simulation->is_built || simulation->is_broken)
        return SNN_MISUSE(simulation, "a simulation is built only once");
    simulation->ranks.is_failing = false;
    if (!snn_agree(simulation, simulation->is_resuming || snn_check_parameters(simulation)))
        return simulation->status;
    double start = snn_seconds_now();
    bool is_open = snn_split(simulation) && snn_device_open(simulation);
    simulation->startup_seconds = snn_seconds_now() - start;
    simulation->is_built = snn_agree(simulation, is_open && construct(simulation));
    simulation->is_broken = !simulation->is_built;
    simulation->construct_seconds = snn_seconds_now() - start - simulation->startup_seconds;
    return snn_outcome(simulation, simulation->is_built);
}
