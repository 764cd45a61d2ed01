/* Deals runs of neurons to the tiles in turn, so that every tile has the same mix of populations. */
#include "runtime/core/device.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>

static SnnShare share_of(const SnnSimulation *simulation, const SnnPopulationDescription *population) {
    SnnRange own = snn_share(simulation, population->size);
    return (SnnShare){(uint32_t)own.first, (uint32_t)(own.end - own.first)};
}

/* Even an empty share has a run, by whose number it is found. */
static uint32_t runs_of(const SnnSimulation *simulation, const SnnPopulationDescription *population) {
    SnnShare share = share_of(simulation, population);
    uint32_t last = share.first + share.count - 1;
    return share.count == 0 ? 1 : ((last - snn_origin_of_runs(share.first)) >> simulation->layout.run_shift) + 1;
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

static bool write_runs(SnnSimulation *simulation, uint64_t run_count) {
    const SnnModelDescription *model = simulation->model;
    SnnShare *shares = snn_allocate(simulation, run_count, sizeof *shares);
    for (size_t index = 0; shares && index < model->population_count; index++)
        shares[*snn_scalar(simulation, model->populations[index].first_run)] =
            share_of(simulation, &model->populations[index]);
    uint64_t bytes = run_count * sizeof *shares;
    simulation->layout.shares = bytes;
    bool is_done =
        shares && snn_allocate_pool(simulation, SNN_POOL_RUNS, 2 * bytes) &&
        snn_device_write(simulation, SNN_POOL_RUNS, 0, simulation->run_cells, run_count * sizeof(uint32_t)) &&
        snn_device_write(simulation, SNN_POOL_RUNS, bytes, shares, bytes);
    free(shares);
    return is_done;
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
    return write_runs(simulation, run_count);
}

void snn_visit_strips(const SnnSimulation *simulation, void (*visit)(void *state, SnnStrip strip), void *state) {
    uint32_t length = 1U << simulation->layout.run_shift;
    for (size_t index = 0; index < simulation->model->population_count; index++) {
        const SnnPopulationDescription *population = &simulation->model->populations[index];
        SnnShare share = share_of(simulation, population);
        uint32_t run = (uint32_t)*snn_scalar(simulation, population->first_run);
        uint64_t origin = snn_origin_of_runs(share.first), end = (uint64_t)share.first + share.count;
        for (uint64_t first = share.first; first < end; first = origin += length, run++)
            for (uint32_t channel = 0; channel < population->channel_count; channel++)
                visit(state,
                      (SnnStrip){.channel = population->first_channel + channel,
                                 .tile = run % simulation->layout.tiles,
                                 .cell = simulation->run_cells[run] + channel * length + (uint32_t)(first - origin),
                                 .first = (uint32_t)first,
                                 .count = (uint32_t)((end < origin + length ? end : origin + length) - first)});
    }
}

uint64_t snn_word_of_strip(const SnnSimulation *simulation, SnnStrip strip, uint64_t delay) {
    const SnnLayout *layout = &simulation->layout;
    uint64_t slot = ((uint64_t)simulation->step + delay) % layout->slots;
    return (((uint64_t)strip.tile * layout->slots + slot) * layout->width + strip.cell) * layout->words;
}
