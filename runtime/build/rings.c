/* Moves pending sums, which are delivered but not yet due, to new rings, whose units, words and slots may differ. */
#include "runtime/build/network.h"
#include "runtime/kernel/static_table.h"

#include <stdlib.h>

typedef struct {
    const SnnNetwork *network;
    const SnnPendingSums *pending;
    uint32_t *rings;
    bool is_extracting;
} Transfer;

static double read_units(const uint32_t *cell, uint32_t words) {
    if (words == 1)
        return (int32_t)*cell;
    const int64_t *halves = (const int64_t *)cell;
    return (double)halves[0] + (words == 2 ? 0 : (double)(halves[1] + (halves[0] < 0)) * 0x1p64);
}

static void write_units(uint32_t *cell, uint32_t words, double units) {
    if (words == 1)
        *cell = (uint32_t)(int32_t)units;
    else
        snn_add_wide(cell, 0, words, units, true);
}

static void transfer_strip(void *state, SnnStrip strip) {
    const Transfer *transfer = state;
    const SnnLayout *layout = &transfer->network->device->layout;
    double unit = snn_unit_of(transfer->network->device, strip.channel),
           *largest = &transfer->pending->largest[strip.channel];
    for (uint64_t delay = 0; delay < transfer->pending->slots; delay++) {
        uint32_t *cell = transfer->rings + snn_word_of_strip(transfer->network->device, strip, delay);
        double *amount = transfer->pending->amounts + (delay * layout->tiles + strip.tile) * layout->width + strip.cell;
        for (uint32_t lane = 0; lane < strip.count; lane++, cell += layout->words, amount++) {
            if (transfer->is_extracting) {
                *amount = read_units(cell, layout->words) * unit;
                *largest = fmax(*largest, fabs(*amount));
            } else if (*amount != 0) {
                write_units(cell, layout->words, rint(*amount / unit));
            }
        }
    }
}

static bool transfer_sums(SnnNetwork *network, const SnnPendingSums *pending, bool is_extracting) {
    SnnDevice *device = network->device;
    uint64_t bytes = device->pool_bytes[SNN_POOL_RINGS];
    SNN_AUTO_FREE uint32_t *rings =
        is_extracting ? snn_download_pool(device, SNN_POOL_RINGS) : snn_allocate(device, bytes, 1);
    if (!rings)
        return false;
    snn_visit_strips(network, transfer_strip, &(Transfer){network, pending, rings, is_extracting});
    return is_extracting || snn_device_write(device, SNN_POOL_RINGS, 0, rings, bytes);
}

bool snn_extract_sums(SnnNetwork *network, SnnPendingSums *pending) {
    const SnnLayout *layout = &network->device->layout;
    SnnPendingSums extracted = {
        .slots = layout->slots,
        .amounts =
            snn_allocate(network->device, (uint64_t)layout->slots * layout->tiles * layout->width, sizeof(double)),
        .largest = snn_allocate(network->device, network->model->channel_count, sizeof(double))};
    if (extracted.amounts && extracted.largest && transfer_sums(network, &extracted, true)) {
        *pending = extracted;
        return true;
    }
    free(extracted.amounts);
    free(extracted.largest);
    return false;
}

bool snn_insert_sums(SnnNetwork *network, const SnnPendingSums *pending) {
    return transfer_sums(network, pending, false);
}
