/* An arena is a chain of zeroed chunks, handed out from front to back. A large request that does not fit gets a
 * chunk of its own. */
#include "support/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Chunks are small, because many arenas are short-lived and all of a chunk is zeroed, until an arena has grown large.
 */
enum { CHUNK_SIZE = 16 << 10, HUGE_PAGE = 2 << 20, HUGE_CHUNK_SIZE = 16 * HUGE_PAGE, ALIGNMENT = alignof(max_align_t) };

/* AddressSanitizer only sees an overrun that leaves the block which calloc returned. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGE_REQUEST = 0 };
#else
enum { LARGE_REQUEST = CHUNK_SIZE / 4 };
#endif

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
    alignas(max_align_t) char bytes[];
} ArenaChunk;

static _Noreturn void fail_out_of_memory(void) {
    fputs("snnc: error: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

/* Faults on ordinary pages would be a quarter of the time that a large model takes. */
static void prefer_huge_pages(char *bytes, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)bytes, (void)size;
#endif
}

static char *add_chunk(Arena *arena, size_t size) {
    ArenaChunk *chunk = size < SIZE_MAX / 2 ? calloc(1, sizeof(ArenaChunk) + size) : NULL;
    if (!chunk)
        fail_out_of_memory();
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    prefer_huge_pages(chunk->bytes, size);
    return chunk->bytes;
}

static __attribute__((noinline)) void start_chunk(Arena *arena) {
    arena->remaining = arena->total < HUGE_CHUNK_SIZE ? CHUNK_SIZE : HUGE_CHUNK_SIZE;
    arena->next = add_chunk(arena, arena->remaining);
    arena->total += arena->remaining;
}

void *arena_allocate(Arena *arena, size_t size) {
    if (size > LARGE_REQUEST && (LARGE_REQUEST == 0 || size > arena->remaining))
        return add_chunk(arena, size);
    /* Even an empty request gets an address of its own. */
    size_t padded = size == 0 ? ALIGNMENT : (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (padded > arena->remaining)
        start_chunk(arena);
    void *memory = arena->next;
    arena->next += padded;
    arena->remaining -= padded;
    return memory;
}

void *arena_allocate_array(Arena *arena, size_t count, size_t item_size) {
    if (item_size != 0 && count > SIZE_MAX / item_size)
        fail_out_of_memory();
    return arena_allocate(arena, count * item_size);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, size + 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
    char buffer[256];
    va_list attempt;
    va_copy(attempt, arguments);
    int length = vsnprintf(buffer, sizeof buffer, format, attempt);
    va_end(attempt);
    if (length < 0)
        fail_out_of_memory();
    if ((size_t)length < sizeof buffer)
        return arena_copy(arena, buffer, (size_t)length);
    char *string = arena_allocate(arena, (size_t)length + 1);
    vsnprintf(string, (size_t)length + 1, format, arguments);
    return string;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return string;
}

void *arena_grow(Arena *arena, const void *items, size_t *capacity, size_t item_size) {
    size_t count = *capacity;
    *capacity = count == 0 ? 4 : 2 * count;
    void *grown = arena_allocate_array(arena, *capacity, item_size);
    if (count > 0)
        memcpy(grown, items, count * item_size);
    return grown;
}

void arena_adopt(Arena *arena, Arena *other) {
    ArenaChunk **oldest = &other->chunks;
    while (*oldest)
        oldest = &(*oldest)->previous;
    *oldest = arena->chunks;
    arena->chunks = other->chunks;
    *other = (Arena){0};
}

void arena_free(Arena *arena) {
    for (ArenaChunk *chunk = arena->chunks, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        free(chunk);
    }
    *arena = (Arena){0};
}
