/* Chooses the number of threads, and runs the kernels that take no steps. */
#include "runtime/devices/cpu/device.h"

#include <stdio.h>

const char snn_backend_name[] = "cpu";

enum {
    COST_FOR_A_THREAD = 150000, /* in a step: some microseconds. With less, collective costs what sharing saves. */
    RUNS_FOR_A_TILE = 8,        /* so that tiles get about equal work */
    COST_OF_A_STAGE = 4,
    SHORTEST_RUN = 32,
    ADJACENT_NEURONS = 8192, /* a core prefetches past the end of a stretch, and so takes lines from the next one's */
    ELEMENTS_AT_A_TIME = 16,
};

/* How many synapses will be busy is not known yet, so each stage of theirs counts as several steps of all neurons. */
static double cost_of_step(const SnnModelDescription *model) {
    double cost = 0, factor = 1;
    for (uint32_t stage = model->step_stages.first; stage < model->step_stages.end; stage++) {
        const SnnKernelDescription *kernel = &model->kernels[model->stages[stage]];
        factor += kernel->steps_neurons ? 0 : COST_OF_A_STAGE;
        for (size_t index = 0; kernel->steps_neurons && index < kernel->merged_count; index++)
            for (uint32_t group = 0; group < kernel->merged[index].group_count; group++)
                cost += (double)model->populations[kernel->merged[index].groups[group]].size *
                        snn_cpu_kernels[model->stages[stage]][index].cost;
    }
    return cost * factor;
}

static int choose_threads(const SnnSimulation *simulation) {
    SnnWorld world = simulation->ranks.world;
    double most = snn_host_threads(world.local_count);
    return (int)fmax(1, fmin(most, cost_of_step(simulation->model) / world.count / COST_FOR_A_THREAD));
}

bool snn_device_open(SnnSimulation *simulation) {
    if (simulation->device_index != 0)
        return snn_fail(simulation, SNN_ERROR_USAGE, "the CPU backend has only device 0");
    if (simulation->wanted_schedule != SNN_SCHEDULE_ANY)
        return snn_fail(simulation, SNN_ERROR_USAGE, "schedules are for GPUs; the CPU backend has none to choose from");
    uint64_t neurons = 0;
    for (size_t index = 0; index < simulation->model->population_count; index++)
        neurons += simulation->model->populations[index].size / simulation->ranks.world.count;
    if (simulation->threads == 0)
        simulation->threads = choose_threads(simulation);
    SnnLayout *layout = &simulation->layout;
    layout->workers = layout->tiles = (uint32_t)simulation->threads;
    uint64_t share = layout->tiles == 1 ? SNN_LONGEST_RUN : neurons / layout->tiles / (RUNS_FOR_A_TILE / 2) + 1;
    uint32_t length = snn_choose_knob(simulation, SNN_KNOB_RUN_LENGTH, (uint32_t)fmin((double)share, SNN_LONGEST_RUN),
                                      SHORTEST_RUN, SNN_LONGEST_RUN);
    layout->run_shift = (uint32_t)__builtin_ctz(length);
    simulation->adjacent_runs = ADJACENT_NEURONS / length;
    simulation->capacity = snn_host_memory();
    simulation->parallelism = 1;
    simulation->block_size = 1;
    snprintf(simulation->device_name, sizeof simulation->device_name, "CPU");
    simulation->device = snn_allocate(simulation, 1, sizeof(SnnDevice));
    return simulation->device != NULL;
}

static SnnContext context_for(const SnnSimulation *simulation, SnnKernel kernel) {
    SnnContext context = simulation->device->context;
    context.layout = simulation->layout;
    context.layout.table = simulation->table_starts[kernel];
    return context;
}

typedef struct {
    const SnnContext *context;
    SnnCursor at;
    uint64_t count, share, taken;
} Elements;

static void take_elements(void *state, uint32_t thread, uint32_t threads) {
    (void)thread, (void)threads;
    Elements *elements = state;
    uint64_t count = elements->count, share = elements->share;
    for (uint64_t begin; (begin = __atomic_fetch_add(&elements->taken, share, __ATOMIC_RELAXED)) < count;)
        snn_run_elements(elements->context, elements->at, begin, begin + share < count ? begin + share : count);
}

/* Groups take turns, so that an element may treat as its own what only other groups' elements touch too. */
bool snn_device_run(SnnSimulation *simulation, SnnKernel kernel) {
    SnnContext context = context_for(simulation, kernel);
    for (SnnCursor at = snn_first_group(simulation, &context, kernel); at.start < at.end; snn_next_group(&at)) {
        uint64_t count = at.start[1] - at.start[0], share = count / 64 / simulation->layout.tiles + ELEMENTS_AT_A_TIME;
        snn_run_team(simulation, count > share ? simulation->threads : 1, take_elements,
                     &(Elements){&context, at, count, share, 0});
    }
    return true;
}

/* A segment is sorted while it is still in the cache. Returns false for lack of memory. */
SNN_CLONED static bool pass_over_tile(const SnnContext *context, SnnTablePass pass, uint32_t tile, bool sorts) {
    SnnSorter sorter = {0};
    bool has_room = !sorts || snn_open_sorter(&sorter, context, tile);
    for (uint32_t source = 0; has_room && source < context->layout.sources; source++) {
        switch (pass) {
        case SNN_PASS_SURVEY: snn_survey_segment(context, source, tile, 0, 1); break;
        case SNN_PASS_QUANTISE: snn_quantise_segment(context, source, tile, 0, 1); break;
        }
        if (sorts)
            snn_sort_segment(&sorter, context, source, tile);
    }
    snn_close_sorter(&sorter);
    return has_room;
}

typedef struct {
    SnnContext context;
    SnnTablePass pass;
    bool sorts, lacks_room;
} Tiles;

static void take_tiles(void *state, uint32_t thread, uint32_t threads) {
    Tiles *tiles = state;
    for (uint32_t tile = thread; tile < tiles->context.layout.tiles; tile += threads)
        if (!pass_over_tile(&tiles->context, tiles->pass, tile, tiles->sorts))
            __atomic_store_n(&tiles->lacks_room, true, __ATOMIC_RELAXED);
}

bool snn_device_pass_over_table(SnnSimulation *simulation, SnnTablePass pass) {
    Tiles tiles = {.context = context_for(simulation, SNN_KERNEL_FILL), .pass = pass};
    tiles.sorts = pass == SNN_PASS_QUANTISE && snn_is_backlog_useful(&tiles.context.layout, simulation->entry_count);
    snn_run_team(simulation, simulation->threads, take_tiles, &tiles);
    simulation->device->is_sorted = tiles.sorts;
    return !tiles.lacks_room || snn_fail_for_memory(simulation);
}
