/* Keeps the pools in main memory. */
#include "runtime/devices/cpu/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static void release(SnnDevice *device, SnnPool pool) {
    if (device->mappings[pool].start)
        munmap(device->mappings[pool].start, device->mappings[pool].bytes);
    else
        free(device->context.pools[pool]);
    device->mappings[pool] = (SnnMapping){0};
    device->context.pools[pool] = NULL;
}

void snn_device_close(SnnSimulation *simulation) {
    for (SnnPool pool = 0; simulation->device && pool < SNN_POOL_COUNT; pool++)
        release(simulation->device, pool);
    free(simulation->device);
}

/* Delivery jumps about in large pools, which is much faster on huge pages. */
static char *map_pool(SnnMapping *mapping, size_t bytes) {
    void *start = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    *mapping = (SnnMapping){start, bytes + HUGE_PAGE};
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
