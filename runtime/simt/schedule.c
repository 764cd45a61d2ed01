/* The host side of the launched schedule, for CUDA and OpenCL alike. */
#include "runtime/simt/driver.h"

enum {
    THREADS_FOR_A_MULTIPROCESSOR = 1024,
    ENTRIES_FOR_A_LANE = 4,
    FEWEST_LANES = 8,
    MOST_LANES = 1024,
};

const char *snn_entry_name(const SnnSimulation *simulation, int entry) {
    static const char *const names[SNN_ENTRY_TOTAL] = {
#define X(enumerator, name) "snn_" #name,
        SNN_KERNELS(X)
#undef X
            "snn_begin",
        "snn_deliver", "snn_survey_wiring", "snn_quantise_wiring"};
    return entry < SNN_KERNEL_TOTAL && simulation->model->kernels[entry].merged_count == 0 ? NULL : names[entry];
}

bool snn_device_open(SnnSimulation *simulation) {
    simulation->layout.tiles = 1;
    simulation->layout.run_shift = 5;
    simulation->block_size = SNN_BLOCK_SIZE;
    simulation->threads = 0;
    return snn_driver_open(simulation);
}

static bool finish(SnnSimulation *simulation) {
    return snn_driver_mark(simulation, 0) && snn_driver_wait(simulation, 0);
}

static bool launch_kernel(SnnSimulation *simulation, SnnKernel kernel, SnnLayout layout) {
    uint64_t threads = snn_item_count(simulation, kernel);
    layout.table = simulation->table_starts[kernel];
    return threads == 0 || snn_driver_launch(simulation, (int)kernel, &layout, &(SnnLaunch){0}, threads);
}

bool snn_device_run(SnnSimulation *simulation, SnnKernel kernel) {
    return launch_kernel(simulation, kernel, simulation->layout) && finish(simulation);
}

/* Enough teams to fill the device, each wide enough to read a segment of the usual length in one go. */
static SnnLaunch teams_for_segments(const SnnSimulation *simulation) {
    uint64_t length = simulation->entry_count / ((uint64_t)simulation->layout.sources * simulation->layout.tiles + 1);
    uint32_t lanes = FEWEST_LANES;
    while (lanes < MOST_LANES && (uint64_t)lanes * ENTRIES_FOR_A_LANE < length)
        lanes *= 2;
    return (SnnLaunch){.lanes = lanes,
                       .teams = snn_driver_multiprocessors(simulation) * THREADS_FOR_A_MULTIPROCESSOR / lanes};
}

static bool launch_teams(SnnSimulation *simulation, SnnEntryPoint entry, const SnnLayout *layout) {
    SnnLaunch launch = teams_for_segments(simulation);
    return snn_driver_launch(simulation, (int)entry, layout, &launch, (uint64_t)launch.lanes * launch.teams);
}

bool snn_device_pass_over_wiring(SnnSimulation *simulation, SnnWiringPass pass) {
    SnnEntryPoint entry = pass == SNN_PASS_SURVEY ? SNN_ENTRY_SURVEY : SNN_ENTRY_QUANTISE;
    return launch_teams(simulation, entry, &simulation->layout) && finish(simulation);
}

bool snn_device_prepare_steps(SnnSimulation *simulation) {
    uint64_t rows = (uint64_t)simulation->layout.sources * simulation->window + teams_for_segments(simulation).teams;
    return snn_allocate_pool(simulation, SNN_POOL_WORK, sizeof(SnnRowQueue) + rows * sizeof(SnnQueuedRow));
}

static SnnLayout layout_of_side(const SnnSimulation *simulation, int side) {
    SnnLayout layout = simulation->layout;
    layout.chunk = side * simulation->chunk_bytes;
    return layout;
}

static bool launch_rounds(SnnSimulation *simulation, const SnnChunkOrder *order) {
    SnnLayout layout = layout_of_side(simulation, order->side);
    while (snn_next_round(&layout, simulation->window, order->steps))
        if (!launch_kernel(simulation, order->kernel, layout) ||
            (simulation->model->sender_count > 0 && !launch_teams(simulation, SNN_ENTRY_DELIVER, &layout)))
            return false;
    return true;
}

/* Only the first kernel is told the time, so that the rest of a whole chunk never changes. */
bool snn_device_begin_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    SnnLayout layout = layout_of_side(simulation, order->side);
    SnnLaunch launch = {.header = snn_chunk_header(simulation, order),
                        .other_chunk = layout_of_side(simulation, !order->side).chunk};
    bool is_whole = order->kernel == SNN_KERNEL_ADVANCE && order->steps == simulation->chunk_steps;
    return snn_driver_launch(simulation, SNN_ENTRY_BEGIN, &layout, &launch, SNN_BLOCK_SIZE) &&
           (is_whole ? snn_driver_replay(simulation, order, launch_rounds) : launch_rounds(simulation, order)) &&
           snn_driver_mark(simulation, order->side);
}

bool snn_device_await_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    return snn_driver_wait(simulation, order->side);
}
