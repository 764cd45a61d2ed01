/* As libcuda.so.1, a card that runs no kernel. It has the compute capability $CAPABILITY, the attribute whose number is
 * $ATTRIBUTE, and memory that the page cache has filled. The test adds the other functions, which need a context. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, INVALID_CONTEXT = 201 };

static int contexts; /* on the stack */

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static int give(int *place, int value) {
    *place = value;
    return 0;
}

int need_context(void) { return contexts > 0 ? 0 : INVALID_CONTEXT; }

__attribute__((destructor)) static void report(void) { fprintf(stderr, "%d contexts are current\n", contexts); }

int cuInit(void) { return 0; }
int cuGetErrorString(void) { return 0; }
int cuDeviceGetName(void) { return 0; }
int cuDeviceGet(int *card) { return give(card, 0); }
int cuDeviceGetCount(int *count) { return give(count, 1); }
int cuDriverGetVersion(int *version) { return give(version, 12000); }
int cuFuncGetAttribute(int *value) { return give(value, 0); }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { return give(blocks, 1); }
int cuCtxPushCurrent_v2(void) { return give(&contexts, contexts + 1); }
int cuCtxPopCurrent_v2(void) { return contexts > 0 ? give(&contexts, contexts - 1) : INVALID_CONTEXT; }

int cuDeviceGetAttribute(int *value, int attribute) {
    if (attribute == MAJOR || attribute == MINOR)
        return give(value, attribute == MAJOR ? setting("CAPABILITY") / 10 : setting("CAPABILITY") % 10);
    return give(value, attribute == MULTIPROCESSORS || attribute == setting("ATTRIBUTE"));
}

int cuDevicePrimaryCtxRetain(void **context) {
    *context = &contexts;
    return 0;
}

int cuMemGetInfo_v2(size_t *unused, size_t *total) {
    *unused = 1 << 10;
    *total = 1 << 30;
    return need_context();
}

int cuMemHostAlloc(void **memory, size_t size) {
    *memory = calloc(size, 1);
    return need_context();
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t size) {
    (void)from;
    memset(to, 0, size);
    return need_context();
}
