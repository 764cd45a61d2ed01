/* A GPU as a device, through CUDA or OpenCL: picks a schedule, and hands chunks to it. */
#include "runtime/devices/simt/schedule.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS_FOR_A_MULTIPROCESSOR = 1024 };

uint32_t snn_entry_count(const SnnSimulation *simulation) {
    return SNN_ENTRY_KERNELS + (uint32_t)simulation->model->kernel_count;
}

const char *snn_entry_name(const SnnSimulation *simulation, uint32_t entry) {
    static const char *const names[] = {"snn_begin",          "snn_pack",    "snn_deliver", "snn_survey_table",
                                        "snn_quantise_table", "snn_receive", "snn_reside"};
    const SnnModelDescription *model = simulation->model;
    if (entry == SNN_ENTRY_RECEIVE && !snn_has_ranks(simulation))
        return NULL;
    if (entry < SNN_ENTRY_KERNELS)
        return entry == SNN_ENTRY_RESIDE && model->step_stages.end != 1 ? NULL : names[entry];
    const SnnKernelDescription *kernel = &model->kernels[entry - SNN_ENTRY_KERNELS];
    return kernel->merged_count > 0 ? kernel->name : NULL;
}

static bool choose_schedule(SnnSimulation *simulation) {
    char *reason = simulation->schedule_reason;
    size_t size = sizeof simulation->schedule_reason;
    SnnSchedule wanted = simulation->wanted_schedule;
    bool is_resident = wanted != SNN_SCHEDULE_LAUNCHED && snn_try_resident(simulation, reason, size);
    if (wanted == SNN_SCHEDULE_RESIDENT && !is_resident)
        return snn_fail(simulation, SNN_ERROR_USAGE, "the resident schedule cannot be used: %s", reason);
    if (wanted != SNN_SCHEDULE_ANY)
        snprintf(reason, size, "it was asked for");
    simulation->schedule = is_resident ? SNN_SCHEDULE_RESIDENT : SNN_SCHEDULE_LAUNCHED;
    return true;
}

/* ---- Forks. A driver that was started before one fails or hangs in the child. ---- */

/* Each model has a library of its own, and all share the driver. So the child's environment tells them, by a variable
 * that holds its process id. */
static void name_variable(char *name, size_t size) { snprintf(name, size, "SNN_FORKED_%s", snn_backend_name); }

static void mark_child(void) {
    char name[32], process[32];
    name_variable(name, sizeof name);
    snprintf(process, sizeof process, "%ld", (long)getpid());
    setenv(name, process, true);
}

static void mark_children(void) { pthread_atfork(NULL, NULL, mark_child); }

static bool claim_driver(SnnSimulation *simulation) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char name[32];
    name_variable(name, sizeof name);
    const char *process = getenv(name);
    if (snn_generation() > 0 && process && strtol(process, NULL, 10) == getpid())
        return snn_fail(simulation, SNN_ERROR_SYSTEM, "the %s backend " SNN_FORK_ADVICE, snn_backend_name);
    pthread_once(&once, mark_children);
    simulation->has_driver = true;
    simulation->generation = snn_generation();
    return true;
}

/* ---- The device ---- */

bool snn_device_open(SnnSimulation *simulation) {
    simulation->layout.tiles = 1;
    simulation->layout.run_shift = 5;
    simulation->adjacent_runs = 1;
    simulation->block_size = SNN_BLOCK_SIZE;
    simulation->threads = 0;
    if (!claim_driver(simulation) || !snn_driver_open(simulation))
        return false;
    simulation->parallelism = snn_driver_facts(simulation)->multiprocessors;
    simulation->layout.workers = simulation->parallelism * THREADS_FOR_A_MULTIPROCESSOR;
    return choose_schedule(simulation);
}

bool snn_finish_launches(SnnSimulation *simulation) {
    return snn_driver_mark(simulation, 0) && snn_driver_wait(simulation, 0);
}

bool snn_device_run(SnnSimulation *simulation, SnnKernel kernel) {
    return snn_launch_kernel(simulation, kernel, snn_layout_of_op(simulation, 0, (SnnOp){.kernel = kernel})) &&
           snn_finish_launches(simulation);
}

bool snn_device_pass_over_table(SnnSimulation *simulation, SnnTablePass pass) {
    return snn_launch_over_segments(simulation, pass == SNN_PASS_SURVEY ? SNN_ENTRY_SURVEY : SNN_ENTRY_QUANTISE) &&
           snn_finish_launches(simulation);
}

uint32_t snn_lanes_for_segments(const SnnSimulation *simulation, double adjacent_runs) {
    double length =
        (double)simulation->entry_count / ((double)simulation->layout.sources * simulation->layout.tiles + 1);
    uint32_t lanes = 1;
    while (lanes < SNN_TILE_THREADS && lanes * SNN_LOADS < adjacent_runs * length)
        lanes *= 2;
    return lanes;
}

void snn_device_limit_epoch(SnnSimulation *simulation) {
    if (simulation->schedule == SNN_SCHEDULE_RESIDENT)
        snn_fit_resident(simulation);
}

bool snn_device_prepare_steps(SnnSimulation *simulation) {
    return simulation->schedule == SNN_SCHEDULE_RESIDENT ? snn_prepare_resident(simulation)
                                                         : snn_prepare_launched(simulation);
}

static bool launch_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    bool is_resident = simulation->schedule == SNN_SCHEDULE_RESIDENT && order->kind == SNN_CHUNK_STEPS;
    return is_resident ? snn_launch_resident(simulation, order) : snn_launch_chunk(simulation, order);
}

/* The pool is made when it is first needed. No earlier chunk is under way when there is something to post. */
static bool make_mapped_pool(SnnSimulation *simulation) {
    uint64_t bytes = SNN_READBACK_BYTES + simulation->injections.length;
    return simulation->pool_bytes[SNN_POOL_MAPPED] >= bytes ||
           snn_allocate_pool(simulation, SNN_POOL_MAPPED, 2 * bytes);
}

static bool write_injections(SnnSimulation *simulation, SnnLaunch *launch) {
    SnnBuffer *offsets = &simulation->injections;
    if (offsets->length == 0)
        return true;
    launch->injection_count = (uint32_t)(offsets->length / sizeof(uint64_t));
    launch->stamp = snn_injection_stamp(simulation->step);
    bool is_posted = make_mapped_pool(simulation) &&
                     snn_device_write(simulation, SNN_POOL_MAPPED, SNN_READBACK_BYTES, offsets->bytes, offsets->length);
    offsets->length = 0;
    return is_posted;
}

static bool pack_readback(SnnSimulation *simulation, const SnnChunkOrder *order, const SnnLayout *layout) {
    snn_plan_readback(simulation, order);
    SnnGrid grid = {.threads = simulation->readback.word_count, .block_size = SNN_LARGEST_BLOCK};
    return snn_driver_launch(simulation, SNN_ENTRY_PACK, layout, &simulation->readback, grid);
}

/* Only the first kernel is told the time, so that the rest of a whole chunk never changes. */
bool snn_device_begin_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    SnnLayout layout = snn_layout_of_op(simulation, order->side, (SnnOp){0});
    SnnLaunch launch = snn_driver_facts(simulation)->launch;
    launch.header = snn_chunk_header(simulation, order);
    launch.other_chunk = !order->side * simulation->chunk_bytes;
    launch.follows = order->follows;
    snn_forget_readback(simulation);
    if ((order->is_alone && !make_mapped_pool(simulation)) || !write_injections(simulation, &launch))
        return false;
    SnnGrid grid = {.threads = (uint64_t)launch.cleared_words + launch.injection_count, .block_size = SNN_BLOCK_SIZE};
    return snn_driver_launch(simulation, SNN_ENTRY_BEGIN, &layout, &launch, grid) && launch_chunk(simulation, order) &&
           (!order->is_alone || pack_readback(simulation, order, &layout)) && snn_driver_mark(simulation, order->side);
}

bool snn_device_await_chunk(SnnSimulation *simulation, const SnnChunkOrder *order) {
    return snn_driver_wait(simulation, order->side);
}
