/* Buffers double as they grow, so that adding to one takes constant time on average. */
#include "runtime/os/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

static bool grow(SnnBuffer *buffer, size_t size) {
    if (size > PTRDIFF_MAX - buffer->length)
        return false;
    size_t needed = buffer->length + size;
    size_t capacity = buffer->capacity == 0 ? FIRST_CAPACITY : 2 * buffer->capacity;
    if (capacity < needed || capacity > PTRDIFF_MAX)
        capacity = needed;
    char *bytes = realloc(buffer->bytes, capacity);
    if (bytes == NULL)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void *snn_buffer_extend(SnnBuffer *buffer, size_t size) {
    if ((buffer->bytes == NULL || size > buffer->capacity - buffer->length) && !grow(buffer, size))
        return NULL;
    char *added = buffer->bytes + buffer->length;
    buffer->length += size;
    return added;
}

bool snn_buffer_append(SnnBuffer *buffer, const void *bytes, size_t size) {
    void *added = snn_buffer_extend(buffer, size);
    if (added != NULL && size > 0)
        memcpy(added, bytes, size);
    return added != NULL;
}

bool snn_buffer_vformat(SnnBuffer *buffer, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    char *added = length < 0 ? NULL : snn_buffer_extend(buffer, (size_t)length + 1);
    if (added == NULL)
        return false;
    (void)vsnprintf(added, (size_t)length + 1, format, arguments);
    buffer->length--;
    return true;
}

bool snn_buffer_format(SnnBuffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool has_memory = snn_buffer_vformat(buffer, format, arguments);
    va_end(arguments);
    return has_memory;
}

void snn_buffer_free(SnnBuffer *buffer) {
    free(buffer->bytes);
    *buffer = (SnnBuffer){0};
}

void snn_free_pointer(void *address) {
    void *pointer;
    memcpy((void *)&pointer, address, sizeof pointer);
    free(pointer);
}
