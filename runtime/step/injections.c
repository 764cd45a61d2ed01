/* Notes which neurons are to spike in the next step. A backend stamps their cells as it begins a chunk. */
#include "runtime/step/stepper.h"

enum { LIFE_OF_STAMPS = 1 << 30 }; /* steps; they come round again after twice as many */

bool snn_queue_injections(SnnStepper *stepper, size_t population, const uint32_t *ids, size_t count) {
    SnnDevice *device = stepper->device;
    uint64_t first = device->arrays[stepper->model->populations[population].injections].offset;
    uint64_t *offsets = snn_buffer_extend(&device->injections, count * sizeof *offsets);
    if (!offsets)
        return snn_fail_for_memory(device);
    for (size_t at = 0; at < count; at++)
        offsets[at] = first + ids[at] * sizeof(uint32_t);
    if (stepper->stamp_expiry == INT64_MAX)
        stepper->stamp_expiry = device->step + LIFE_OF_STAMPS;
    return true;
}

bool snn_erase_stamps(SnnStepper *stepper) {
    stepper->stamp_expiry = INT64_MAX;
    bool is_working = true;
    for (size_t index = 0; is_working && index < stepper->model->population_count; index++)
        is_working = !stepper->model->populations[index].injections ||
                     snn_zero_array(stepper->device, stepper->model->populations[index].injections);
    return is_working;
}
