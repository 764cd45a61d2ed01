/* Growable strings. An outgrown buffer stays in the arena, so a text may be appended to itself. */
#include "support/text.h"

#include <stdio.h>
#include <string.h>

static void reserve(Text *text, size_t extra) {
    size_t needed = text->length + extra + 1;
    if (needed <= text->capacity)
        return;
    char *bytes = ARENA_ARRAY(text->arena, char, 2 * needed);
    if (text->length > 0)
        memcpy(bytes, text->bytes, text->length);
    text->bytes = bytes;
    text->capacity = 2 * needed;
}

void text_append_bytes(Text *text, const void *bytes, size_t length) {
    reserve(text, length);
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_append(Text *text, const char *string) { text_append_bytes(text, string, strlen(string)); }

void text_format_list(Text *text, const char *format, va_list arguments) {
    char buffer[256];
    va_list attempt;
    va_copy(attempt, arguments);
    int length = vsnprintf(buffer, sizeof buffer, format, attempt);
    va_end(attempt);
    if (length >= 0 && (size_t)length < sizeof buffer)
        text_append_bytes(text, buffer, (size_t)length);
    else
        text_append(text, arena_format_list(text->arena, format, arguments));
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) { return text->bytes ? text->bytes : ""; }
