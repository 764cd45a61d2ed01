/* Builds the static table on the device: counts each segment, makes room, fills it, and sizes the rings. */
#include "runtime/kernel/static_table.h"
#include "runtime/devices/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SCAN_LENGTH = 1 << 18 };

/* Turns the count in each segment's end into its start, a piece at a time. */
static bool scan_segments(SnnSimulation *simulation, uint64_t segment_count) {
    uint64_t *piece = snn_allocate(simulation, SCAN_LENGTH, sizeof *piece);
    bool is_working = piece != NULL;
    for (uint64_t first = 0; is_working && first < segment_count; first += SCAN_LENGTH) {
        uint64_t count = segment_count - first < SCAN_LENGTH ? segment_count - first : SCAN_LENGTH;
        uint64_t offset = (first + 1) * sizeof *piece;
        is_working = snn_device_read(simulation, SNN_POOL_ROWS, offset, piece, count * sizeof *piece);
        for (uint64_t index = 0; index < count; index++) {
            uint64_t length = piece[index];
            piece[index] = simulation->entry_count;
            simulation->entry_count += length;
        }
        is_working = is_working && snn_device_write(simulation, SNN_POOL_ROWS, offset, piece, count * sizeof *piece);
    }
    free(piece);
    return is_working;
}

/* `first` gets the first projection that has any. */
static uint64_t sum_distorted_delays(const SnnSimulation *simulation, const char **first) {
    const SnnModelDescription *model = simulation->model;
    uint64_t sum = 0;
    for (size_t index = model->projection_count; index-- > 0;) {
        SnnArrayId count = model->projections[index].distorted_delays;
        if (count && *snn_scalar(simulation, count) > 0) {
            sum += *snn_scalar(simulation, count);
            *first = model->group_names[model->population_count + index];
        }
    }
    return sum;
}

static bool count_entries(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    uint64_t segment_count = model->has_static_table ? (uint64_t)model->source_count * simulation->layout.tiles : 0;
    simulation->entry_count = 0;
    for (size_t index = 0; index < model->projection_count; index++) {
        const SnnProjectionDescription *projection = &model->projections[index];
        if (!projection->is_rewired)
            *snn_scalar(simulation, projection->count) = 0;
        if (projection->distorted_delays)
            *snn_scalar(simulation, projection->distorted_delays) = 0;
    }
    return snn_allocate_pool(simulation, SNN_POOL_ROWS, (segment_count + 1) * sizeof(uint64_t)) &&
           snn_run_kernel(simulation, SNN_KERNEL_COUNT) && scan_segments(simulation, segment_count);
}

static bool fill_entries(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    snn_forget_scratch(simulation);
    for (size_t index = 0; index < model->sender_count; index++) {
        const SnnSenderDescription *sender = &model->senders[index];
        simulation->arrays[sender->magnitudes].length = *snn_scalar(simulation, sender->piece_count);
        *snn_scalar(simulation, sender->term_count) = 0;
    }
    return snn_allocate_pool(simulation, SNN_POOL_ENTRIES, simulation->entry_count * sizeof(SnnEntry)) &&
           snn_place_pool(simulation, SNN_POOL_SCRATCH) && snn_run_kernel(simulation, SNN_KERNEL_FILL);
}

bool snn_build_static_table(SnnSimulation *simulation, const SnnCarried *carried) {
    const char *projection = NULL;
    uint64_t warned = sum_distorted_delays(simulation, &projection);
    if (!count_entries(simulation) || !fill_entries(simulation) || !snn_choose_units(simulation, carried))
        return false;
    uint64_t distorted = sum_distorted_delays(simulation, &projection);
    if (distorted > 0 && distorted != warned)
        snn_warn(simulation,
                 "rounding to whole steps changes %" PRIu64 " of the delays from data by more than %g%%, first in "
                 "projection '%s'; check their unit, or make dt smaller",
                 distorted, 100 * SNN_DELAY_TOLERANCE, projection);
    const SnnLayout *layout = &simulation->layout;
    uint64_t cells = (uint64_t)layout->tiles * layout->slots * layout->width;
    return snn_release_scratch(simulation) &&
           snn_allocate_pool(simulation, SNN_POOL_RINGS, cells * layout->words * sizeof(uint32_t));
}
