/* As much of UTF-8 as it takes to check a model's text and to point at a place in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool utf8_is_continuation(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

/* Decodes the first character of `length` > 0 bytes and returns its size, or 0 if they are not UTF-8. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *character);

/* The number of terminal cells that the character fills: 0, 1 or 2. */
int character_width(uint32_t character);
