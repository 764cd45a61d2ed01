/* The CUDA driver. It is loaded at run time, so that a machine with the toolkit but no GPU can build the program. */
#include "runtime/devices/simt/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char snn_backend_name[] = "cuda";

/* cuda.h defines many of these names as macros for their present versions, and so renames the members too. */
#define FUNCTIONS(X)                                                                                                   \
    X(cuInit)                                                                                                          \
    X(cuDriverGetVersion)                                                                                              \
    X(cuGetErrorString)                                                                                                \
    X(cuDeviceGetCount)                                                                                                \
    X(cuDeviceGet)                                                                                                     \
    X(cuDeviceGetName)                                                                                                 \
    X(cuDeviceGetAttribute)                                                                                            \
    X(cuMemGetInfo)                                                                                                    \
    X(cuDevicePrimaryCtxRetain)                                                                                        \
    X(cuCtxPushCurrent)                                                                                                \
    X(cuCtxPopCurrent)                                                                                                 \
    X(cuCtxSynchronize)                                                                                                \
    X(cuModuleLoadData)                                                                                                \
    X(cuModuleUnload)                                                                                                  \
    X(cuModuleGetFunction)                                                                                             \
    X(cuMemAlloc)                                                                                                      \
    X(cuMemFree)                                                                                                       \
    X(cuMemHostAlloc)                                                                                                  \
    X(cuMemHostGetDevicePointer)                                                                                       \
    X(cuMemFreeHost)                                                                                                   \
    X(cuMemsetD8Async)                                                                                                 \
    X(cuMemcpyHtoDAsync)                                                                                               \
    X(cuMemcpyDtoHAsync)                                                                                               \
    X(cuStreamCreate)                                                                                                  \
    X(cuStreamDestroy)                                                                                                 \
    X(cuStreamSynchronize)                                                                                             \
    X(cuStreamBeginCapture)                                                                                            \
    X(cuStreamEndCapture)                                                                                              \
    X(cuEventCreate)                                                                                                   \
    X(cuEventDestroy)                                                                                                  \
    X(cuEventRecord)                                                                                                   \
    X(cuEventSynchronize)                                                                                              \
    X(cuGraphInstantiateWithFlags)                                                                                     \
    X(cuGraphLaunch)                                                                                                   \
    X(cuGraphDestroy)                                                                                                  \
    X(cuGraphExecDestroy)                                                                                              \
    X(cuFuncGetAttribute)                                                                                              \
    X(cuFuncSetAttribute)                                                                                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                                     \
    X(cuLaunchCooperativeKernel)                                                                                       \
    X(cuLaunchKernelEx)

#define QUOTED(text) #text
#define NAME_OF(function) QUOTED(function)

struct SnnDevice {
#define X(function) __typeof__(function) *(function);
    FUNCTIONS(X)
#undef X
    CUdevice card;
    CUcontext context;
    CUresult push_result;
    CUmodule module;
    CUfunction *entries;
    CUstream launches, copies; /* apart, so that a chunk can be read while the next one runs */
    CUevent marks[2];
    CUgraphExec graphs[SNN_REPLAYS];
    CUdeviceptr pools[SNN_POOL_COUNT];
    bool can_overlap; /* a launch with the one before it; see snn_await_previous_launch */
    char *mapped;     /* that pool is in the host's memory, where the device reaches it too */
    SnnDeviceFacts facts;
};

/* For the failures that a user can mend. */
static const char *advice_for(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED: return snn_generation() > 0 ? "; CUDA " SNN_FORK_ADVICE : "";
    case CUDA_ERROR_NO_DEVICE:
        return "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use sim-cpu, which gives the same results";
    case CUDA_ERROR_STUB_LIBRARY:
        return "; libcuda.so.1 is the toolkit's stub, so take its folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return "; if the driver was updated, restart the machine";
    case CUDA_ERROR_DEVICE_UNAVAILABLE: return "; the card's compute mode may keep it for another process";
    case CUDA_ERROR_INVALID_IMAGE: return "; the driver may be older than the toolkit, so update it";
    case CUDA_ERROR_NO_BINARY_FOR_GPU: return "; build with this card's ARCH, which must be sm_75 or later";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return "; build with this card's ARCH, as in make ARCH=sm_90, or update the driver";
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE: return "; the card may be shared, so try the launched schedule";
    case CUDA_ERROR_LAUNCH_TIMEOUT: return "; use a card that drives no display";
    default: return "";
    }
}

static bool check(SnnSimulation *simulation, const char *call, CUresult result) {
    const char *cause = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    simulation->device->cuGetErrorString(result, &cause);
    snn_fail(simulation, SNN_ERROR_SYSTEM, "CUDA: %s (error %d from %s)%s", cause ? cause : "unknown error",
             (int)result, call, advice_for(result));
    return false;
}

static bool push_context(SnnDevice *device) {
    device->push_result = device->cuCtxPushCurrent(device->context);
    return device->push_result == CUDA_SUCCESS;
}

static CUresult pop_context(const SnnDevice *device, CUresult result) {
    CUcontext context;
    device->cuCtxPopCurrent(&context);
    return result;
}

/* Our context is current only during a call, so the caller and its callbacks keep their own. */
#define TRY(device, call) (push_context(device) ? pop_context(device, (device)->call) : (device)->push_result)
#define CALL(function, ...) check(simulation, #function, TRY(simulation->device, function(__VA_ARGS__)))
#define CALL_WITHOUT_CONTEXT(function, ...) check(simulation, #function, simulation->device->function(__VA_ARGS__))

static bool find_function(SnnSimulation *simulation, void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address || snn_fail(simulation, SNN_ERROR_SYSTEM, "the NVIDIA driver is too old: it lacks %s", name);
}

/* The library stays loaded: the driver does not survive being unloaded. */
static bool load_driver(SnnSimulation *simulation) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return snn_fail(simulation, SNN_ERROR_SYSTEM,
                        "no NVIDIA driver is installed (libcuda.so.1 was not found); sim-cpu gives the same results");
#define X(function) find_function(simulation, library, NAME_OF(function), &simulation->device->function) &&
    return FUNCTIONS(X) CALL_WITHOUT_CONTEXT(cuInit, 0);
#undef X
}

static bool open_card(SnnSimulation *simulation) {
    SnnDevice *device = simulation->device;
    int count = 0;
    if (!CALL_WITHOUT_CONTEXT(cuDeviceGetCount, &count))
        return false;
    simulation->device_index = snn_choose_device(simulation, count);
    if (simulation->device_index >= count)
        return snn_fail(simulation, SNN_ERROR_USAGE, "there is no CUDA device %d: this machine has %d",
                        simulation->device_index, count);
    /* A name that is cut short is not promised a NUL. */
    return CALL_WITHOUT_CONTEXT(cuDeviceGet, &device->card, simulation->device_index) &&
           CALL_WITHOUT_CONTEXT(cuDeviceGetName, simulation->device_name, sizeof simulation->device_name - 1,
                                device->card) &&
           CALL_WITHOUT_CONTEXT(cuDevicePrimaryCtxRetain, &device->context, device->card) &&
           CALL(cuStreamCreate, &device->launches, CU_STREAM_NON_BLOCKING) &&
           CALL(cuStreamCreate, &device->copies, CU_STREAM_NON_BLOCKING) &&
           CALL(cuEventCreate, &device->marks[0], CU_EVENT_DISABLE_TIMING) &&
           CALL(cuEventCreate, &device->marks[1], CU_EVENT_DISABLE_TIMING);
}

static bool load_code(SnnSimulation *simulation) {
    SnnDevice *device = simulation->device;
    device->entries = snn_allocate(simulation, snn_entry_count(simulation), sizeof *device->entries);
    if (!device->entries || !CALL(cuModuleLoadData, &device->module, snn_device_code))
        return false;
    for (uint32_t entry = 0; entry < snn_entry_count(simulation); entry++) {
        const char *name = snn_entry_name(simulation, entry);
        if (name && !CALL(cuModuleGetFunction, &device->entries[entry], device->module, name))
            return false;
    }
    return true;
}

static bool learn_facts(SnnSimulation *simulation) {
    SnnDevice *device = simulation->device;
    int multiprocessors, can_cooperate, shared_bytes;
    if (!CALL(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device->card) ||
        !CALL(cuDeviceGetAttribute, &can_cooperate, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, device->card) ||
        !CALL(cuDeviceGetAttribute, &shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device->card))
        return false;
    device->facts.multiprocessors = (uint32_t)multiprocessors;
    CUfunction reside = device->entries[SNN_ENTRY_RESIDE];
    int threads = 0, static_bytes = 0;
    if (reside && (!CALL(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, reside) ||
                   !CALL(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, reside)))
        return false;
    shared_bytes -= static_bytes; /* the device's limit is on both kinds together */
    device->facts.shared_bytes = can_cooperate ? (uint32_t)shared_bytes : 0;
    device->facts.resident_threads = (uint32_t)threads;
    return !reside || CALL(cuFuncSetAttribute, reside, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
}

/* Code for older cards does not wait for its op, and older drivers cannot overlap launches in a graph. */
static bool learn_overlap(SnnSimulation *simulation) {
    SnnDevice *device = simulation->device;
    int driver, architecture;
    if (!CALL(cuDriverGetVersion, &driver) ||
        !CALL(cuFuncGetAttribute, &architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, device->entries[SNN_ENTRY_BEGIN]))
        return false;
    device->can_overlap = driver >= 12030 && architecture >= 90;
    return true;
}

/* Where the GPU's memory is the host's too, the page cache counts as used, though the system gives it up on demand. */
static bool learn_capacity(SnnSimulation *simulation) {
    CUdevice card = simulation->device->card;
    size_t unused, total;
    int is_integrated, is_coherent;
    if (!CALL(cuMemGetInfo, &unused, &total) ||
        !CALL(cuDeviceGetAttribute, &is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, card) ||
        !CALL(cuDeviceGetAttribute, &is_coherent, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
              card))
        return false;
    simulation->capacity = (double)(is_integrated || is_coherent ? total : unused);
    return true;
}

bool snn_driver_open(SnnSimulation *simulation) {
    simulation->device = snn_allocate(simulation, 1, sizeof(SnnDevice));
    return simulation->device && load_driver(simulation) && open_card(simulation) && load_code(simulation) &&
           learn_facts(simulation) && learn_overlap(simulation) && learn_capacity(simulation);
}

/* The context stays, as making it again would cost the next simulation a good part of a second. */
static void release_card(SnnDevice *device) {
    if (!push_context(device))
        return;
    if (device->launches) {
        device->cuStreamSynchronize(device->launches);
        device->cuStreamDestroy(device->launches);
    }
    if (device->copies)
        device->cuStreamDestroy(device->copies);
    for (int replay = 0; replay < SNN_REPLAYS; replay++)
        if (device->graphs[replay])
            device->cuGraphExecDestroy(device->graphs[replay]);
    for (int side = 0; side < 2; side++)
        if (device->marks[side])
            device->cuEventDestroy(device->marks[side]);
    for (int pool = 0; pool < SNN_POOL_COUNT; pool++)
        if (device->pools[pool] && pool != SNN_POOL_MAPPED)
            device->cuMemFree(device->pools[pool]);
    if (device->mapped)
        device->cuMemFreeHost(device->mapped);
    if (device->module)
        device->cuModuleUnload(device->module);
    pop_context(device, CUDA_SUCCESS);
}

void snn_device_close(SnnSimulation *simulation) {
    if (!simulation->device)
        return;
    if (simulation->device->context && !snn_has_lost_driver(simulation))
        release_card(simulation->device);
    free(simulation->device->entries);
    free(simulation->device);
}

SnnDeviceFacts *snn_driver_facts(const SnnSimulation *simulation) { return &simulation->device->facts; }

bool snn_driver_occupancy(SnnSimulation *simulation, uint32_t entry, uint32_t block_size, uint32_t *blocks) {
    int count = 0;
    bool is_known = CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, simulation->device->entries[entry],
                         (int)block_size, 0);
    *blocks = (uint32_t)count;
    return is_known;
}

static bool allocate_mapped(SnnSimulation *simulation, uint64_t bytes) {
    SnnDevice *device = simulation->device;
    if (device->mapped && !CALL(cuMemFreeHost, device->mapped))
        return false;
    void *memory = device->mapped = NULL;
    if (!CALL(cuMemHostAlloc, &memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP))
        return false;
    device->mapped = memset(memory, 0, bytes);
    return CALL(cuMemHostGetDevicePointer, &device->pools[SNN_POOL_MAPPED], memory, 0);
}

bool snn_device_allocate(SnnSimulation *simulation, SnnPool pool, uint64_t bytes) {
    SnnDevice *device = simulation->device;
    /* Freeing is not promised to wait for the kernels that use the memory. */
    if (device->pools[pool] && !CALL(cuStreamSynchronize, device->launches))
        return false;
    if (pool == SNN_POOL_MAPPED)
        return allocate_mapped(simulation, bytes);
    if (device->pools[pool] && !CALL(cuMemFree, device->pools[pool]))
        return false;
    device->pools[pool] = 0;
    CUresult result = TRY(device, cuMemAlloc(&device->pools[pool], bytes));
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return snn_fail_for_device_memory(simulation, (double)simulation->peak_bytes);
    return check(simulation, "cuMemAlloc", result) &&
           CALL(cuMemsetD8Async, device->pools[pool], 0, bytes, device->copies) &&
           CALL(cuStreamSynchronize, device->copies);
}

bool snn_device_write(SnnSimulation *simulation, SnnPool pool, uint64_t offset, const void *bytes, uint64_t size) {
    SnnDevice *device = simulation->device;
    if (pool == SNN_POOL_MAPPED)
        return memcpy(device->mapped + offset, bytes, size);
    return CALL(cuMemcpyHtoDAsync, device->pools[pool] + offset, bytes, size, device->copies) &&
           CALL(cuStreamSynchronize, device->copies);
}

bool snn_device_read(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size) {
    SnnDevice *device = simulation->device;
    if (pool == SNN_POOL_MAPPED)
        return memcpy(bytes, device->mapped + offset, size);
    return CALL(cuMemcpyDtoHAsync, bytes, device->pools[pool] + offset, size, device->copies) &&
           CALL(cuStreamSynchronize, device->copies);
}

void *snn_device_lend(SnnSimulation *simulation, SnnPool pool, size_t *offset) {
    void *memory;
    CUdeviceptr address = simulation->device->pools[pool] + *offset;
    memcpy((void *)&memory, &address, sizeof memory);
    *offset = 0;
    return memory;
}

bool snn_device_settle(SnnSimulation *simulation) {
    return check(simulation, "cuCtxSynchronize", TRY(simulation->device, cuCtxSynchronize()));
}

bool snn_driver_launch(SnnSimulation *simulation, uint32_t entry, const SnnLayout *layout, const void *launch,
                       SnnGrid grid) {
    SnnDevice *device = simulation->device;
    SnnContext context = {.layout = *layout};
    _Static_assert(sizeof context.pools == sizeof device->pools, "host and device pointers have one size");
    memcpy(context.pools, device->pools, sizeof context.pools);
    void *arguments[] = {&context, (void *)launch};
    unsigned blocks = (unsigned)((grid.threads + grid.block_size - 1) / grid.block_size);
    if (grid.shared_bytes > 0)
        return CALL(cuLaunchCooperativeKernel, device->entries[entry], blocks, 1, 1, grid.block_size, 1, 1,
                    grid.shared_bytes, device->launches, arguments);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {blocks,
                             1,
                             1,
                             grid.block_size,
                             1,
                             1,
                             .hStream = device->launches,
                             .attrs = &overlap,
                             .numAttrs =
                                 device->can_overlap && (entry == SNN_ENTRY_DELIVER || entry >= SNN_ENTRY_KERNELS)};
    return CALL(cuLaunchKernelEx, &config, device->entries[entry], arguments, NULL);
}

/* A graph that is still running is freed once it has finished. */
static bool capture(SnnSimulation *simulation, CUgraphExec *replay, int side, SnnOps ops) {
    SnnDevice *device = simulation->device;
    if (*replay)
        TRY(device, cuGraphExecDestroy(*replay));
    *replay = NULL;
    if (!CALL(cuStreamBeginCapture, device->launches, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
        return false;
    bool is_launched = snn_launch_ops(simulation, side, ops);
    CUgraph graph = NULL;
    CUresult result = TRY(device, cuStreamEndCapture(device->launches, &graph));
    bool is_done = is_launched && check(simulation, "cuStreamEndCapture", result) &&
                   CALL(cuGraphInstantiateWithFlags, replay, graph, 0);
    if (graph)
        TRY(device, cuGraphDestroy(graph));
    return is_done;
}

bool snn_driver_replay(SnnSimulation *simulation, uint32_t replay, bool is_known, int side, SnnOps ops) {
    SnnDevice *device = simulation->device;
    return (is_known || capture(simulation, &device->graphs[replay], side, ops)) &&
           CALL(cuGraphLaunch, device->graphs[replay], device->launches);
}

bool snn_driver_mark(SnnSimulation *simulation, int side) {
    return CALL(cuEventRecord, simulation->device->marks[side], simulation->device->launches);
}

bool snn_driver_wait(SnnSimulation *simulation, int side) {
    return CALL(cuEventSynchronize, simulation->device->marks[side]);
}
