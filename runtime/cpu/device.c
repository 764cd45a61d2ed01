/* The CPU as a device: pools in main memory, and a tile for each OpenMP thread. */
#include "runtime/core/device.h"
#include "runtime/cpu/barrier.h"
#include "runtime/cpu/delivery.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char snn_backend_name[] = "cpu";

enum {
    HUGE_PAGE = 2 << 20,
    COST_FOR_A_THREAD = 150000, /* in a step: some microseconds. With less, meeting costs what sharing saves. */
    RUNS_FOR_A_TILE = 8,        /* so that tiles get about equal work */
    COST_OF_A_STAGE = 4,
    SHORTEST_RUN = 32,
    ELEMENTS_AT_A_TIME = 16,
};

typedef struct {
    void *start;
    size_t bytes;
} Mapping;

struct SnnDevice {
    SnnContext context;
    Mapping mappings[SNN_POOL_COUNT];
    SnnQueue *queues;     /* [round % 2][tile]: a tile may fill the next while others still read the last */
    SnnBacklog *backlogs; /* [tile] */
    bool is_sorted;       /* each segment, by delay */
    bool has_failed;      /* in an errand */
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

/* Ranks that are not bound to their own processors would each see all of them. */
static int choose_threads(const SnnSimulation *simulation) {
    SnnWorld world = simulation->ranks.world;
    double most = omp_get_max_threads();
    if (world.local_count > 1 && !getenv("OMP_NUM_THREADS"))
        most = fmin(most, (double)sysconf(_SC_NPROCESSORS_ONLN) / world.local_count);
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
    uint32_t length = snn_turn_knob(simulation, SNN_KNOB_RUN_LENGTH, (uint32_t)fmin((double)share, SNN_LONGEST_RUN),
                                    SHORTEST_RUN, SNN_LONGEST_RUN);
    layout->run_shift = (uint32_t)__builtin_ctz(length);
    simulation->capacity = snn_host_memory();
    simulation->parallelism = 1;
    simulation->block_size = 1;
    snprintf(simulation->device_name, sizeof simulation->device_name, "CPU");
    simulation->device = snn_allocate(simulation, 1, sizeof(SnnDevice));
    return simulation->device != NULL;
}

static void release(SnnDevice *device, SnnPool pool) {
    if (device->mappings[pool].start)
        munmap(device->mappings[pool].start, device->mappings[pool].bytes);
    else
        free(device->context.pools[pool]);
    device->mappings[pool] = (Mapping){0};
    device->context.pools[pool] = NULL;
}

void snn_device_close(SnnSimulation *simulation) {
    for (SnnPool pool = 0; simulation->device && pool < SNN_POOL_COUNT; pool++)
        release(simulation->device, pool);
    free(simulation->device);
}

/* Delivery jumps about in large pools, which is much faster on huge pages. */
static char *map_pool(Mapping *mapping, size_t bytes) {
    void *start = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    *mapping = (Mapping){start, bytes + HUGE_PAGE};
    char *pool = (char *)start + -(uintptr_t)start % HUGE_PAGE;
#ifdef MADV_HUGEPAGE
    madvise(pool, bytes, MADV_HUGEPAGE);
#endif
    return pool;
}

bool snn_device_allocate(SnnSimulation *simulation, SnnPool pool, uint64_t bytes) {
    SnnDevice *device = simulation->device;
    release(device, pool);
    void *memory = NULL;
    if (bytes >= HUGE_PAGE)
        memory = map_pool(&device->mappings[pool], bytes);
    else if (posix_memalign(&memory, _Alignof(SnnQueue), bytes) == 0)
        memset(memory, 0, bytes);
    device->context.pools[pool] = memory;
    return memory || snn_fail_for_device_memory(simulation, (double)simulation->peak_bytes);
}

bool snn_device_write(SnnSimulation *simulation, SnnPool pool, uint64_t offset, const void *bytes, uint64_t size) {
    memcpy(simulation->device->context.pools[pool] + offset, bytes, size);
    return true;
}

bool snn_device_read(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size) {
    memcpy(bytes, simulation->device->context.pools[pool] + offset, size);
    return true;
}

void *snn_device_lend(SnnSimulation *simulation, SnnPool pool, size_t *offset) {
    char *memory = simulation->device->context.pools[pool] + *offset;
    *offset = 0;
    return memory;
}

bool snn_device_settle(SnnSimulation *simulation) {
    (void)simulation;
    return true;
}

static SnnContext context_for(const SnnSimulation *simulation, SnnKernel kernel) {
    SnnContext context = simulation->device->context;
    context.layout = simulation->layout;
    context.layout.table = simulation->table_starts[kernel];
    return context;
}

/* Walks the rows of a kernel's table. */
typedef struct {
    const SnnMergedDescription *merged;
    const SnnCpuFunction *function;
    const uint64_t *start, *end, *row;
    uint32_t group;
} Cursor;

static uint64_t first_element(const SnnContext *context, Cursor at) {
    return context->layout.ranks > 1 ? at.start[context->layout.own_ranges] : 0;
}

/* `begin` and `end` count from the rank's first element. */
static void run_elements(const SnnContext *context, Cursor at, uint64_t begin, uint64_t end) {
    uint64_t first = first_element(context, at);
    at.function->run(context, at.row, *at.start - first, (uint32_t)(first + begin), (uint32_t)(first + end));
}

static Cursor first_group(const SnnSimulation *simulation, const SnnContext *context, SnnKernel kernel) {
    const uint64_t *start = snn_table(context), *end = start + snn_group_count(simulation, kernel);
    return (Cursor){simulation->model->kernels[kernel].merged, snn_cpu_kernels[kernel], start, end, end + 1, 0};
}

static void next_group(Cursor *cursor) {
    cursor->start++;
    cursor->row += cursor->merged->column_count;
    if (++cursor->group == cursor->merged->group_count) {
        cursor->group = 0;
        cursor->merged++;
        cursor->function++;
    }
}

/* Groups take turns, so that an element may treat as its own what only other groups' elements touch too. */
bool snn_device_run(SnnSimulation *simulation, SnnKernel kernel) {
    SnnContext context = context_for(simulation, kernel);
    for (Cursor at = first_group(simulation, &context, kernel); at.start < at.end; next_group(&at)) {
        uint64_t count = at.start[1] - at.start[0], share = count / 64 / simulation->layout.tiles + ELEMENTS_AT_A_TIME;
#pragma omp parallel for schedule(dynamic) num_threads(simulation->threads) if (count > share)
        for (uint64_t begin = 0; begin < count; begin += share)
            run_elements(&context, at, begin, begin + share < count ? begin + share : count);
    }
    return true;
}

/* A segment is sorted while it is still in the cache. Returns false for lack of memory. */
SNN_CLONED static bool pass_over_tile(const SnnContext *context, SnnWiringPass pass, uint32_t tile, bool sorts) {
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

bool snn_device_pass_over_wiring(SnnSimulation *simulation, SnnWiringPass pass) {
    SnnContext context = context_for(simulation, SNN_KERNEL_FILL);
    bool sorts = pass == SNN_PASS_QUANTISE && snn_is_backlog_useful(&context.layout, simulation->entry_count);
    bool has_room = true;
#pragma omp parallel for num_threads(simulation->threads) reduction(& : has_room)
    for (uint32_t tile = 0; tile < context.layout.tiles; tile++)
        has_room &= pass_over_tile(&context, pass, tile, sorts);
    simulation->device->is_sorted = sorts;
    return has_room || snn_fail_for_memory(simulation);
}

void snn_device_limit_window(SnnSimulation *simulation) { (void)simulation; }

bool snn_device_prepare_steps(SnnSimulation *simulation) {
    const SnnLayout *layout = &simulation->layout;
    /* Of each kind of event, a tile has at most one run more than its share. */
    uint64_t sources =
        layout->sources / layout->tiles + ((uint64_t)simulation->model->tally_count << layout->run_shift);
    uint64_t room = sources * simulation->window, queue_count = 2 * (uint64_t)layout->tiles;
    uint64_t backlog_bytes = layout->tiles * sizeof(SnnBacklog);
    if (!snn_allocate_pool(simulation, SNN_POOL_WORK,
                           backlog_bytes + queue_count * (sizeof(SnnQueue) + room * sizeof(SnnQueued))))
        return false;
    SnnDevice *device = simulation->device;
    device->backlogs = SNN_AT(&device->context, SnnBacklog, SNN_POOL_WORK, 0);
    SnnQueue *queues = device->queues = SNN_AT(&device->context, SnnQueue, SNN_POOL_WORK, backlog_bytes);
    for (uint64_t index = 0; index < queue_count; index++)
        queues[index] = (SnnQueue){.tile = (uint32_t)(index % layout->tiles),
                                   .events = (SnnQueued *)(queues + queue_count) + index * room};
    return true;
}

/* ---- A chunk, as one thread takes it. OpenMP may grant fewer threads than there are tiles. ---- */

typedef struct {
    SnnSimulation *simulation;
    const SnnChunkOrder *order;
    SnnContext context;
    uint32_t thread;
    SnnWaiter waiter;
} Worker;

static SnnQueue *queues_of_round(const Worker *worker) {
    const SnnLayout *layout = &worker->context.layout;
    return worker->simulation->device->queues + (size_t)(layout->round % 2) * layout->tiles;
}

static SnnQueue *open_queue(const Worker *worker, uint32_t tile) {
    SnnQueue *queue = &queues_of_round(worker)[tile];
    if (queue->round != worker->context.layout.round || !worker->simulation->model->has_wiring)
        queue->count = queue->logged_count = 0;
    queue->round = worker->context.layout.round;
    return queue;
}

static void step_neurons(const Worker *worker, SnnKernel kernel) {
    const SnnContext *context = &worker->context;
    for (uint32_t tile = worker->thread; tile < context->layout.tiles; tile += worker->waiter.threads) {
        SnnQueue *queue = open_queue(worker, tile);
        for (Cursor at = first_group(worker->simulation, context, kernel); at.start < at.end; next_group(&at))
            at.function->step(context, at.row, *at.start - first_element(context, at), queue);
        snn_log_events(context, queue);
    }
}

/* Each group starts with another thread, so that small ones do not all fall to the same. */
static void run_stage(const Worker *worker, SnnKernel kernel) {
    uint64_t threads = worker->waiter.threads, share = worker->thread;
    for (Cursor at = first_group(worker->simulation, &worker->context, kernel); at.start < at.end; next_group(&at)) {
        uint64_t count = at.start[1] - at.start[0], begin = count * share / threads,
                 end = count * (share + 1) / threads;
        if (begin < end)
            run_elements(&worker->context, at, begin, end);
        share = share + 1 == threads ? 0 : share + 1;
    }
}

/* A reset must find nothing in a backlog. */
static void deliver(Worker *worker) {
    const SnnSimulation *simulation = worker->simulation;
    const SnnLayout *layout = &worker->context.layout;
    for (uint32_t tile = worker->thread; tile < layout->tiles; tile += worker->waiter.threads)
        open_queue(worker, tile);
    snn_meet(&worker->waiter);
    bool may_wait = simulation->device->is_sorted && layout->end_moment < worker->order->steps &&
                    simulation->model->update_count == 0;
    uint32_t horizon = may_wait ? layout->end_moment + simulation->window : SNN_NO_HORIZON;
    for (uint32_t tile = worker->thread; tile < layout->tiles; tile += worker->waiter.threads)
        snn_deliver_round(&worker->context, queues_of_round(worker), snn_guests(simulation, layout->round), tile,
                          &simulation->device->backlogs[tile], horizon);
}

/* After a failure the chunk runs on without errands, so that no thread is left waiting. */
static void run_errand(Worker *worker, SnnTurn turn) {
    SnnDevice *device = worker->simulation->device;
    snn_meet(&worker->waiter);
    if (worker->thread == 0 && !device->has_failed)
        device->has_failed = !snn_run_errand(worker->simulation, worker->order, turn);
}

/* A tile's neurons need wait for no other tile after their own last turn, or after their own delivery. */
static void take_turns(Worker *worker, SnnTurns turns) {
    for (const SnnTurn *turn = turns.items; turn < turns.items + turns.count; turn++) {
        worker->context.layout = snn_layout_of_turn(worker->simulation, worker->order->side, *turn);
        if (turn->errand != SNN_ERRAND_NONE) {
            run_errand(worker, *turn);
            continue;
        }
        if (turn->kernel == SNN_TURN_DELIVER) {
            deliver(worker);
            continue;
        }
        bool steps_neurons = worker->simulation->model->kernels[turn->kernel].steps_neurons;
        if (turn > turns.items && !(steps_neurons && turn[-1].errand == SNN_ERRAND_NONE &&
                                    (turn[-1].kernel == SNN_TURN_DELIVER || turn[-1].kernel == turn->kernel)))
            snn_meet(&worker->waiter);
        (steps_neurons ? step_neurons : run_stage)(worker, turn->kernel);
    }
}

static void stamp_injections(SnnSimulation *simulation) {
    const uint64_t *offsets = (const uint64_t *)simulation->injections.bytes;
    for (size_t index = 0; index < simulation->injections.length / sizeof *offsets; index++)
        *SNN_AT(&simulation->device->context, uint32_t, SNN_POOL_STATE, offsets[index]) =
            snn_injection_stamp(simulation->step);
    simulation->injections.length = 0;
}

bool snn_device_begin_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    stamp_injections(simulation);
    SnnContext context = simulation->device->context;
    context.layout.chunk = !order->side * simulation->chunk_bytes;
    bool follows_failure = snn_chunk(&context)->header.fault != 0;
    context.layout.chunk = order->side * simulation->chunk_bytes;
    snn_chunk(&context)->header = snn_chunk_header(simulation, order);
    SnnTurns turns;
    if (follows_failure || !snn_plan_turns(simulation, order, &turns))
        return follows_failure;
    for (uint32_t index = 0; index < 2 * simulation->layout.tiles; index++)
        simulation->device->queues[index].round = UINT32_MAX;
    SnnBarrier barrier = SNN_NEW_BARRIER;
#pragma omp parallel num_threads(simulation->threads)
    take_turns(&(Worker){simulation,
                         order,
                         context,
                         (uint32_t)omp_get_thread_num(),
                         {.barrier = &barrier, .threads = (uint32_t)omp_get_num_threads()}},
               turns);
    return !simulation->device->has_failed;
}

bool snn_device_await_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    (void)simulation;
    (void)order;
    return true;
}
