/* Keeps the pools in main memory. */
#include "runtime/devices/cpu/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static void release(SnnBackend *backend, SnnPool pool) {
    if (backend->mappings[pool].start)
        munmap(backend->mappings[pool].start, backend->mappings[pool].bytes);
    else
        free(backend->context.pools[pool]);
    backend->mappings[pool] = (SnnMapping){0};
    backend->context.pools[pool] = NULL;
}

void snn_device_close(SnnDevice *device) {
    for (SnnPool pool = 0; device->backend && pool < SNN_POOL_COUNT; pool++)
        release(device->backend, pool);
    free(device->backend);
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

bool snn_device_allocate(SnnDevice *device, SnnPool pool, uint64_t bytes) {
    SnnBackend *backend = device->backend;
    release(backend, pool);
    void *memory = NULL;
    if (bytes >= HUGE_PAGE)
        memory = map_pool(&backend->mappings[pool], bytes);
    else if (posix_memalign(&memory, _Alignof(SnnQueue), bytes) == 0)
        memset(memory, 0, bytes);
    backend->context.pools[pool] = memory;
    return memory || snn_fail_for_device_memory(device, (double)device->peak_bytes);
}

bool snn_device_write(SnnDevice *device, SnnPool pool, uint64_t offset, const void *bytes, uint64_t size) {
    memcpy(device->backend->context.pools[pool] + offset, bytes, size);
    return true;
}

bool snn_device_read(SnnDevice *device, SnnPool pool, uint64_t offset, void *bytes, uint64_t size) {
    memcpy(bytes, device->backend->context.pools[pool] + offset, size);
    return true;
}

void *snn_device_export(SnnDevice *device, SnnPool pool, size_t *offset) {
    char *memory = device->backend->context.pools[pool] + *offset;
    *offset = 0;
    return memory;
}

bool snn_device_synchronise(SnnDevice *device) {
    (void)device;
    return true;
}
