/* Refuses coupling through inputs that is too strong for the step. Every rank surveys all synapses, and so agrees. */
#include "runtime/kernel/coupling.h"
#include "runtime/build/network.h"

#include <inttypes.h>

/* Two neurons that pull on each other close their gap by twice their strength, and so from here on swap places. */
static const double strength_limit = 0.5;

typedef struct {
    const SnnCouplingDescription *coupling;
    uint64_t element, sum, projection;
} Strongest;

static bool find_strongest(SnnDevice *device, const SnnCouplingDescription *coupling, Strongest *strongest) {
    SNN_AUTO_FREE uint64_t *cells = snn_download(device, coupling->strengths);
    if (!cells)
        return false;
    for (uint64_t index = 0; index < device->arrays[coupling->strengths].length; index += 2)
        if (cells[index] > strongest->sum)
            *strongest = (Strongest){coupling, index / 2, cells[index], cells[index + 1] % (1U << SNN_PROJECTION_BITS)};
    return true;
}

static bool judge(SnnDevice *device, Strongest strongest) {
    const SnnModelDescription *model = device->model;
    double strength = (double)strongest.sum / SNN_STRENGTH_SCALE;
    if (!strongest.coupling || strength < strength_limit)
        return true;
    uint32_t population = strongest.coupling->population;
    return snn_fail(device, SNN_ERROR_MODEL,
                    "projection '%s' couples neuron %" PRIu64 " of '%s' too strongly for the step: what arrives is "
                    "constant over it, so '%s' would oscillate. The neuron's total g * dt / C is %.3g, and must be "
                    "below %g; check the unit of the coupling, or make dt less than %.3g ms",
                    model->group_names[model->population_count + strongest.projection],
                    strongest.element % (model->populations[population].size / model->batch),
                    model->group_names[population], strongest.coupling->var, strength, strength_limit,
                    snn_time_of(device, 1) * strength_limit / strength);
}

bool snn_check_coupling(SnnNetwork *network) {
    SnnDevice *device = network->device;
    const SnnModelDescription *model = network->model;
    if (model->coupling_count == 0)
        return true;
    const SnnCouplingDescription *end = model->couplings + model->coupling_count;
    snn_forget_scratch(device);
    for (const SnnCouplingDescription *coupling = model->couplings; coupling < end; coupling++)
        device->arrays[coupling->strengths].length = 2 * (uint64_t)model->populations[coupling->population].size;
    Strongest strongest = {0};
    bool is_working = snn_place_pool(device, SNN_POOL_SCRATCH) && snn_run_kernel(network, SNN_KERNEL_COUPLING);
    for (const SnnCouplingDescription *coupling = model->couplings; is_working && coupling < end; coupling++)
        is_working = find_strongest(device, coupling, &strongest);
    return is_working && snn_release_scratch(device) && judge(device, strongest);
}
