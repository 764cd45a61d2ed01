/* Lists the synapses of a projection. Most are not kept as such, so a kernel generates them again. */
#include "runtime/api/simulation.h"

#include <inttypes.h>
#include <stdlib.h>

static bool run_inspection(SnnSimulation *simulation, size_t index, uint32_t computed_param, SnnInspected *synapses) {
    SnnDevice *device = &simulation->device;
    const SnnProjectionDescription *projection = &simulation->model->projections[index];
    SnnInspection header = {.room = snn_count_synapses(device, index), .computed_param = computed_param};
    uint64_t bytes = header.room * sizeof *synapses;
    device->arrays[simulation->model->inspection].length = (sizeof header + bytes) / sizeof(int64_t);
    *snn_scalar(device, projection->inspected) = *snn_scalar(device, projection->work_items);
    bool is_done = snn_place_pool(device, SNN_POOL_SCRATCH) &&
                   snn_device_write(device, SNN_POOL_SCRATCH, 0, &header, sizeof header) &&
                   snn_run_kernel(&simulation->network, SNN_KERNEL_INSPECT) &&
                   snn_device_read(device, SNN_POOL_SCRATCH, sizeof header, synapses, bytes);
    *snn_scalar(device, projection->inspected) = 0;
    return is_done;
}

SnnInspected *snn_inspect(SnnSimulation *simulation, size_t projection, uint32_t computed_param) {
    SnnDevice *device = &simulation->device;
    uint64_t count = snn_count_synapses(device, projection);
    SnnInspected *synapses = snn_allocate(device, count, sizeof *synapses);
    snn_forget_scratch(device);
    bool is_done = synapses && (count == 0 || run_inspection(simulation, projection, computed_param, synapses));
    if (!is_done || !snn_release_scratch(device)) {
        free(synapses);
        return NULL;
    }
    qsort(synapses, count, sizeof *synapses, snn_compare_pairs);
    return synapses;
}

static bool check_count(SnnSimulation *simulation, size_t index, size_t count) {
    SnnDevice *device = &simulation->device;
    const SnnModelDescription *model = simulation->model;
    if (index >= model->projection_count)
        return snn_fail(device, SNN_ERROR_USAGE, "there is no projection %zu", index);
    return count == snn_count_synapses(device, index) ||
           snn_fail(device, SNN_ERROR_USAGE, "'%s' has %" PRIu64 " synapses, not %zu",
                    model->group_names[model->population_count + index], snn_count_synapses(device, index), count);
}

SnnStatus snn_read_synapses(SnnSimulation *simulation, size_t projection, SnnSynapse *synapses, uint64_t *elements,
                            size_t count) {
    SNN_ENTER;
    if (!snn_require_built(simulation) || !check_count(simulation, projection, count))
        return simulation->device.status;
    SNN_AUTO_FREE SnnInspected *rows = snn_inspect(simulation, projection, 0);
    if (!rows)
        return simulation->device.status;
    for (size_t rank = 0; rank < count; rank++) {
        SnnInspected row = rows[rank];
        synapses[rank] =
            (SnnSynapse){(uint32_t)(row.pair >> 32), (uint32_t)row.pair, snn_time_of(&simulation->device, row.delay)};
        if (elements)
            elements[rank] = simulation->model->projections[projection].is_convolution ? (uint64_t)row.identity : rank;
    }
    return SNN_OK;
}
