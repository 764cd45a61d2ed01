/* Carries the sums that are on their way over to new rings, whose units, words and slots may differ. */
#include "runtime/devices/device.h"
#include "runtime/kernel/static_table.h"

#include <stdlib.h>

typedef struct {
    const SnnSimulation *simulation;
    const SnnCarried *carried;
    uint32_t *rings;
    bool is_lifting;
} Carrier;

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

static void carry_strip(void *state, SnnStrip strip) {
    const Carrier *carrier = state;
    const SnnLayout *layout = &carrier->simulation->layout;
    double unit = snn_unit_of(carrier->simulation, strip.channel), *largest = &carrier->carried->largest[strip.channel];
    for (uint64_t delay = 0; delay < carrier->carried->slots; delay++) {
        uint32_t *cell = carrier->rings + snn_word_of_strip(carrier->simulation, strip, delay);
        double *amount = carrier->carried->amounts + (delay * layout->tiles + strip.tile) * layout->width + strip.cell;
        for (uint32_t lane = 0; lane < strip.count; lane++, cell += layout->words, amount++) {
            if (carrier->is_lifting) {
                *amount = read_units(cell, layout->words) * unit;
                *largest = fmax(*largest, fabs(*amount));
            } else if (*amount != 0) {
                write_units(cell, layout->words, rint(*amount / unit));
            }
        }
    }
}

static bool carry(SnnSimulation *simulation, const SnnCarried *carried, bool is_lifting) {
    uint64_t bytes = simulation->pool_bytes[SNN_POOL_RINGS];
    uint32_t *rings = is_lifting ? snn_download_pool(simulation, SNN_POOL_RINGS) : snn_allocate(simulation, bytes, 1);
    if (!rings)
        return false;
    snn_visit_strips(simulation, carry_strip, &(Carrier){simulation, carried, rings, is_lifting});
    bool is_done = is_lifting || snn_device_write(simulation, SNN_POOL_RINGS, 0, rings, bytes);
    free(rings);
    return is_done;
}

bool snn_lift_rings(SnnSimulation *simulation, SnnCarried *carried) {
    const SnnLayout *layout = &simulation->layout;
    SnnCarried lifted = {
        .slots = layout->slots,
        .amounts = snn_allocate(simulation, (uint64_t)layout->slots * layout->tiles * layout->width, sizeof(double)),
        .largest = snn_allocate(simulation, simulation->model->channel_count, sizeof(double))};
    if (lifted.amounts && lifted.largest && carry(simulation, &lifted, true)) {
        *carried = lifted;
        return true;
    }
    free(lifted.amounts);
    free(lifted.largest);
    return false;
}

bool snn_lower_rings(SnnSimulation *simulation, const SnnCarried *carried) { return carry(simulation, carried, false); }
