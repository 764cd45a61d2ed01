/* UTF-8 decoding (RFC 3629) and character widths, independent of the locale. */
#include "support/utf8.h"

size_t utf8_decode(const char *bytes, size_t length, uint32_t *character) {
    static const uint32_t smallest_of_size[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint32_t code = (unsigned char)bytes[0];
    *character = code;
    if (code < 0x80)
        return 1;
    size_t size = code >= 0xF0 ? 4 : code >= 0xE0 ? 3 : 2;
    if (code < 0xC0 || code >= 0xF8 || size > length)
        return 0;
    code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!utf8_is_continuation(bytes[i]))
            return 0;
        code = code << 6 | ((unsigned char)bytes[i] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < smallest_of_size[size] || code > 0x10FFFF || is_surrogate)
        return 0;
    *character = code;
    return size;
}

int character_width(uint32_t character) {
    static const struct {
        uint32_t first, last;
        int width;
    } exceptions[] = {
        {0x0300, 0x036F, 0},   /* combining accents */
        {0x1100, 0x115F, 2},   /* Hangul */
        {0x200B, 0x200F, 0},   /* zero-width spaces */
        {0x2E80, 0xA4CF, 2},   /* Chinese and Japanese */
        {0xAC00, 0xD7A3, 2},   /* Hangul */
        {0xFF01, 0xFF60, 2},   /* full-width forms */
        {0x1F300, 0x1FAFF, 2}, /* emoji */
        {0x20000, 0x3FFFD, 2}, /* more Chinese */
    };
    for (size_t i = 0; i < sizeof exceptions / sizeof exceptions[0]; i++)
        if (character >= exceptions[i].first && character <= exceptions[i].last)
            return exceptions[i].width;
    return 1;
}
