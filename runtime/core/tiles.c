/* Deals runs of neurons to the tiles in turn, so that every tile has the same mix of populations. */
#include "runtime/core/device.h"

#include <stdlib.h>

static uint32_t runs_of(const SnnSimulation *simulation, const SnnPopulationDescription *population) {
    return ((population->size - 1) >> simulation->layout.run_shift) + 1;
}

/* Returns the most cells that a tile has. */
static uint64_t deal(SnnSimulation *simulation, uint64_t *widths) {
    const SnnModelDescription *model = simulation->model;
    uint64_t widest = 1U << simulation->layout.run_shift;
    uint32_t run = 0;
    for (size_t index = 0; index < model->population_count; index++) {
        const SnnPopulationDescription *population = &model->populations[index];
        *snn_scalar(simulation, population->first_run) = run;
        for (uint32_t end = run + runs_of(simulation, population); run < end; run++) {
            uint64_t *width = &widths[run % simulation->layout.tiles];
            simulation->run_cells[run] = (uint32_t)*width;
            *width += (uint64_t)population->channel_count << simulation->layout.run_shift;
            widest = *width > widest ? *width : widest;
        }
    }
    return widest;
}

bool snn_deal_runs(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    uint64_t run_count = 0;
    for (size_t index = 0; index < model->population_count; index++)
        run_count += runs_of(simulation, &model->populations[index]);
    simulation->run_cells = snn_allocate(simulation, run_count, sizeof(uint32_t));
    uint64_t *widths = snn_allocate(simulation, simulation->layout.tiles, sizeof *widths);
    uint64_t width = simulation->run_cells && widths ? deal(simulation, widths) : 0;
    free(widths);
    if (width == 0)
        return false;
    if (width > UINT32_MAX || run_count > INT32_MAX)
        return snn_fail(simulation, SNN_ERROR_MODEL, "the network is too large: over 2^32 vars receive deliveries");
    simulation->layout.width = (uint32_t)width;
    *snn_scalar(simulation, model->longest_delay) = UINT32_MAX / width - 1;
    uint64_t bytes = run_count * sizeof(uint32_t);
    return snn_allocate_pool(simulation, SNN_POOL_RUNS, bytes) &&
           snn_device_write(simulation, SNN_POOL_RUNS, 0, simulation->run_cells, bytes);
}

void snn_visit_strips(const SnnSimulation *simulation, void (*visit)(void *state, SnnStrip strip), void *state) {
    uint32_t run = 0, length = 1U << simulation->layout.run_shift;
    for (size_t index = 0; index < simulation->model->population_count; index++) {
        const SnnPopulationDescription *population = &simulation->model->populations[index];
        for (uint32_t first = 0; first < population->size; first += length, run++)
            for (uint32_t channel = 0; channel < population->channel_count; channel++)
                visit(state,
                      (SnnStrip){.channel = population->first_channel + channel,
                                 .tile = run % simulation->layout.tiles,
                                 .cell = simulation->run_cells[run] + channel * length,
                                 .first = first,
                                 .count = population->size - first < length ? population->size - first : length});
    }
}
