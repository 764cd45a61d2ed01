/* Notes which neurons are to spike in the next step. A backend stamps their cells as it begins a chunk. */
#include "runtime/api/simulation.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LIFE_OF_STAMPS = 1 << 30 }; /* steps; they come round again after twice as many */

static bool check_ids(SnnSimulation *simulation, size_t index, const uint32_t *ids, size_t count) {
    const SnnModelDescription *model = simulation->model;
    if (index >= model->population_count)
        return snn_fail(simulation, SNN_ERROR_USAGE, "there is no population %zu", index);
    const char *name = model->group_names[index];
    if (!model->populations[index].injections)
        return snn_fail(simulation, SNN_ERROR_USAGE, "the neurons of '%s' have no 'spike when', so they cannot spike",
                        name);
    for (size_t at = 0; at < count; at++)
        if (ids[at] >= model->populations[index].size)
            return snn_fail(simulation, SNN_ERROR_USAGE, "'%s' has no neuron %" PRIu32 ": it has %" PRIu32 "%s", name,
                            ids[at], model->populations[index].size, model->batch > 1 ? " in all instances" : "");
    return true;
}

SnnStatus snn_inject(SnnSimulation *simulation, size_t population, const uint32_t *ids, size_t count) {
    if (!snn_require_sound(simulation) || !check_ids(simulation, population, ids, count))
        return simulation->status;
    uint64_t first = simulation->arrays[simulation->model->populations[population].injections].offset;
    uint64_t *offsets = snn_buffer_extend(&simulation->injections, count * sizeof *offsets);
    if (!offsets)
        return snn_outcome(simulation, snn_fail_for_memory(simulation));
    for (size_t at = 0; at < count; at++)
        offsets[at] = first + ids[at] * sizeof(uint32_t);
    if (simulation->stamp_expiry == INT64_MAX)
        simulation->stamp_expiry = simulation->step + LIFE_OF_STAMPS;
    return SNN_OK;
}

bool snn_erase_stamps(SnnSimulation *simulation) {
    simulation->stamp_expiry = INT64_MAX;
    bool is_working = true;
    for (size_t index = 0; is_working && index < simulation->model->population_count; index++) {
        const SnnPopulationDescription *population = &simulation->model->populations[index];
        uint32_t *zeros = snn_allocate(simulation, population->size, sizeof *zeros);
        is_working = zeros && snn_upload(simulation, population->injections, zeros);
        free(zeros);
    }
    return is_working;
}
