/* A string that grows at its end. `Text text = {.arena = arena}` is an empty one. */
#pragma once

#include "support/arena.h"

typedef struct Text {
    Arena *arena;
    char *bytes; /* NUL-terminated, or NULL until the first append */
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *string);
void text_append_bytes(Text *text, const void *bytes, size_t length);
PRINTF_LIKE(2, 3) void text_format(Text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_format_list(Text *text, const char *format, va_list arguments);

/* The string lives as long as the arena, but a later append may lengthen it. */
NEVER_NULL const char *text_string(const Text *text);
