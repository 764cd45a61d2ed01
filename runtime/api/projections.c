/* Lists the synapses of a projection. Most are not kept as such, so a kernel generates them again. */
#include "runtime/devices/device.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t snn_count_synapses(const SnnSimulation *simulation, size_t projection) {
    return *snn_scalar(simulation, simulation->model->projections[projection].count);
}

static int compare_synapses(const void *left, const void *right) {
    const SnnInspected *a = left, *b = right;
    return a->pair != b->pair ? (a->pair > b->pair) - (a->pair < b->pair)
                              : (a->identity > b->identity) - (a->identity < b->identity);
}

static bool run_inspection(SnnSimulation *simulation, size_t index, uint32_t formula, SnnInspected *synapses) {
    const SnnProjectionDescription *projection = &simulation->model->projections[index];
    SnnInspection header = {.room = snn_count_synapses(simulation, index), .formula = formula};
    uint64_t bytes = header.room * sizeof *synapses;
    simulation->arrays[simulation->model->inspection].length = (sizeof header + bytes) / sizeof(int64_t);
    *snn_scalar(simulation, projection->inspected) = *snn_scalar(simulation, projection->pieces);
    bool is_done = snn_place_pool(simulation, SNN_POOL_SCRATCH) &&
                   snn_device_write(simulation, SNN_POOL_SCRATCH, 0, &header, sizeof header) &&
                   snn_run_kernel(simulation, SNN_KERNEL_INSPECT) &&
                   snn_device_read(simulation, SNN_POOL_SCRATCH, sizeof header, synapses, bytes);
    *snn_scalar(simulation, projection->inspected) = 0;
    return is_done;
}

SnnInspected *snn_inspect(SnnSimulation *simulation, size_t projection, uint32_t formula) {
    uint64_t count = snn_count_synapses(simulation, projection);
    SnnInspected *synapses = snn_allocate(simulation, count, sizeof *synapses);
    snn_forget_scratch(simulation);
    bool is_done = synapses && (count == 0 || run_inspection(simulation, projection, formula, synapses));
    if (!is_done || !snn_release_scratch(simulation)) {
        free(synapses);
        return NULL;
    }
    qsort(synapses, count, sizeof *synapses, compare_synapses);
    return synapses;
}

static bool check_count(SnnSimulation *simulation, size_t index, size_t count) {
    const SnnModelDescription *model = simulation->model;
    if (index >= model->projection_count)
        return snn_fail(simulation, SNN_ERROR_USAGE, "there is no projection %zu", index);
    return count == snn_count_synapses(simulation, index) ||
           snn_fail(simulation, SNN_ERROR_USAGE, "'%s' has %" PRIu64 " synapses, not %zu",
                    model->group_names[model->population_count + index], snn_count_synapses(simulation, index), count);
}

SnnStatus snn_read_synapses(SnnSimulation *simulation, size_t projection, SnnSynapse *synapses, uint64_t *elements,
                            size_t count) {
    SNN_ENTER;
    if (!snn_require_built(simulation) || !check_count(simulation, projection, count))
        return simulation->status;
    SnnInspected *rows = snn_inspect(simulation, projection, 0);
    if (!rows)
        return simulation->status;
    for (size_t rank = 0; rank < count; rank++) {
        SnnInspected row = rows[rank];
        synapses[rank] =
            (SnnSynapse){(uint32_t)(row.pair >> 32), (uint32_t)row.pair, snn_time_of(simulation, row.delay)};
        if (elements)
            elements[rank] = simulation->model->projections[projection].is_convolution ? (uint64_t)row.identity : rank;
    }
    free(rows);
    return SNN_OK;
}
