/* The host side of the launched schedule, and of every kernel that takes no steps. */
#include "runtime/simt/schedule.h"

enum { THREADS_FOR_A_MULTIPROCESSOR = 1024, FEWEST_LANES = 4 };

bool snn_launch_kernel(SnnSimulation *simulation, SnnKernel kernel, SnnLayout layout) {
    SnnGrid grid = {.threads = snn_item_count(simulation, kernel),
                    .block_size =
                        kernel == SNN_KERNEL_ADVANCE ? snn_driver_facts(simulation)->block_size : SNN_BLOCK_SIZE};
    layout.table = simulation->table_starts[kernel];
    return grid.threads == 0 || snn_driver_launch(simulation, (int)kernel, &layout, &(SnnLaunch){0}, grid);
}

/* Enough teams to fill the device. */
static SnnLaunch teams_of(const SnnSimulation *simulation, uint32_t lanes) {
    return (SnnLaunch){.lanes = lanes,
                       .teams = snn_driver_facts(simulation)->multiprocessors * THREADS_FOR_A_MULTIPROCESSOR / lanes};
}

static bool launch_teams(SnnSimulation *simulation, SnnEntryPoint entry, const SnnLayout *layout, SnnLaunch launch) {
    SnnGrid grid = {.threads = (uint64_t)launch.lanes * launch.teams, .block_size = SNN_LARGEST_BLOCK};
    return snn_driver_launch(simulation, (int)entry, layout, &launch, grid);
}

bool snn_launch_over_segments(SnnSimulation *simulation, SnnEntryPoint entry) {
    return launch_teams(simulation, entry, &simulation->layout,
                        teams_of(simulation, snn_lanes_for_segments(simulation, 1)));
}

/* The smallest block that keeps as many threads at work as any does, since smaller ones spread more evenly. */
static bool choose_block_size(SnnSimulation *simulation) {
    uint32_t best = SNN_BLOCK_SIZE, most_threads = 0;
    for (uint32_t size = 2 * SNN_WARP; snn_item_count(simulation, SNN_KERNEL_ADVANCE) > 0 && size <= SNN_LARGEST_BLOCK;
         size *= 2) {
        uint32_t blocks;
        if (!snn_driver_occupancy(simulation, SNN_KERNEL_ADVANCE, size, &blocks))
            return false;
        if (blocks * size > most_threads) {
            most_threads = blocks * size;
            best = size;
        }
    }
    snn_driver_facts(simulation)->block_size =
        snn_turn_knob(simulation, SNN_KNOB_BLOCK_SIZE, best, SNN_WARP, SNN_LARGEST_BLOCK);
    return true;
}

bool snn_prepare_launched(SnnSimulation *simulation) {
    SnnLaunch *launch = &snn_driver_facts(simulation)->launch;
    *launch = teams_of(simulation, snn_turn_knob(simulation, SNN_KNOB_LANES, snn_lanes_for_segments(simulation, 1),
                                                 FEWEST_LANES, SNN_TILE_THREADS));
    launch->cleared_words = sizeof(SnnRowQueue) / sizeof(uint32_t);
    uint64_t rows = (uint64_t)simulation->layout.sources * simulation->window + launch->teams;
    return choose_block_size(simulation) &&
           snn_allocate_pool(simulation, SNN_POOL_WORK, sizeof(SnnRowQueue) + rows * sizeof(SnnQueuedRow));
}

bool snn_launch_rounds(SnnSimulation *simulation, const SnnChunkOrder *order) {
    SnnLayout layout = snn_layout_of_side(simulation, order->side);
    while (snn_next_round(&layout, simulation->window, order->steps))
        if (!snn_launch_kernel(simulation, order->kernel, layout) ||
            (simulation->model->sender_count > 0 &&
             !launch_teams(simulation, SNN_ENTRY_DELIVER, &layout, snn_driver_facts(simulation)->launch)))
            return false;
    return true;
}
