/* Creates, builds and destroys a simulation, and tells the facts about it. */
#include "runtime/core/device.h"

#include <stdlib.h>
#include <time.h>

SnnSimulation *snn_create(void) {
    SnnSimulation *simulation = calloc(1, sizeof *simulation);
    if (!simulation)
        return NULL;
    simulation->model = &snn_model;
    simulation->layout.sources = snn_model.source_count;
    simulation->data_paths = snn_allocate(simulation, snn_model.file_count, sizeof(char *));
    if (!simulation->data_paths || !snn_create_arrays(simulation)) {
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
    snn_free_recorders(simulation);
    snn_buffer_free(&simulation->turns);
    snn_buffer_free(&simulation->log);
    for (size_t index = 0; simulation->data_paths && index < simulation->model->file_count; index++)
        free(simulation->data_paths[index]);
    free(simulation->data_paths);
    free(simulation->arrays);
    free(simulation->scalars);
    free(simulation->tables);
    free(simulation->table_starts);
    free(simulation->run_cells);
    free(simulation->tallies);
    free(simulation);
}

void snn_set_callbacks(SnnSimulation *simulation, SnnCallbacks callbacks) { simulation->callbacks = callbacks; }

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool construct(SnnSimulation *simulation) {
    return snn_load_data(simulation) && snn_place_state(simulation) && snn_place_tables(simulation) &&
           snn_allocate_pool(simulation, SNN_POOL_SCALARS, simulation->pool_bytes[SNN_POOL_SCALARS]) &&
           snn_place_chunks(simulation, 0) && snn_deal_runs(simulation) &&
           snn_run_kernel(simulation, SNN_KERNEL_DERIVE) && snn_run_kernel(simulation, SNN_KERNEL_PRESET) &&
           snn_run_kernel(simulation, SNN_KERNEL_INITIALISE) && snn_sort_lists(simulation) &&
           snn_build_synapses(simulation) && snn_build_wiring(simulation) && snn_prepare_recorders(simulation) &&
           snn_prepare_steps(simulation);
}

SnnStatus snn_build(SnnSimulation *simulation) {
    if (simulation->is_built || simulation->is_broken)
        return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, "a simulation is built only once"));
    if (!snn_check_parameters(simulation))
        return simulation->status;
    double start = seconds_now();
    bool is_open = snn_device_open(simulation);
    simulation->startup_seconds = seconds_now() - start;
    simulation->is_built = is_open && construct(simulation);
    simulation->is_broken = !simulation->is_built;
    simulation->construct_seconds = seconds_now() - start - simulation->startup_seconds;
    return snn_outcome(simulation, simulation->is_built);
}

SnnInfo snn_info(const SnnSimulation *simulation) {
    static const char *const schedule_names[] = {NULL, "launched", "resident"};
    const SnnModelDescription *model = simulation->model;
    return (SnnInfo){
        .model = model->name,
        .backend = snn_backend_name,
        .version = model->version,
        .device = simulation->device_name,
        .schedule = schedule_names[simulation->schedule],
        .schedule_reason = simulation->schedule == SNN_SCHEDULE_ANY ? NULL : simulation->schedule_reason,
        .threads = simulation->threads,
        .seed = *snn_scalar(simulation, model->seed),
        .batch = model->batch,
        .dt = model->dt,
        .duration = model->duration,
        .step = simulation->step,
        .synapses = *snn_scalar(simulation, model->synapse_count),
        .memory = simulation->peak_bytes,
        .startup_seconds = simulation->startup_seconds,
        .construct_seconds = simulation->construct_seconds,
        .population_count = model->population_count,
        .recording_count = model->recording_count,
        .array_count = model->var_count,
    };
}

SnnPopulationInfo snn_population(const SnnSimulation *simulation, size_t index) {
    if (index >= simulation->model->population_count)
        return (SnnPopulationInfo){0};
    const SnnPopulationDescription *population = &simulation->model->populations[index];
    SnnPopulationInfo info = {.name = simulation->model->group_names[index],
                              .size = population->size / simulation->model->batch,
                              .can_spike = population->spike >= 0};
    for (uint64_t row = 0; simulation->is_built && info.can_spike && row < snn_tally_rows(simulation->layout.tiles);
         row++)
        info.spikes += simulation->tallies[row * simulation->layout.tally_pitch + population->spike];
    return info;
}
