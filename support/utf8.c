#define _XOPEN_SOURCE 700 /* wcwidth */
#include "support/utf8.h"

#include <iconv.h>
#include <locale.h>
#include <wchar.h>

size_t utf8_decode(const char *bytes, size_t length, uint32_t *character) {
    static iconv_t decoder;
    *character = (unsigned char)bytes[0];
    if (*character < 0x80)
        return 1;
    decoder = decoder ? decoder : iconv_open("WCHAR_T", "UTF-8");
    char *next = (char *)bytes, *decoded = (char *)character;
    iconv(decoder, &next, &length, &decoded, &(size_t){sizeof *character});
    return *character <= 0x10FFFF ? (size_t)(next - bytes) : 0;
}

int character_width(uint32_t character) {
    static locale_t utf8;
    utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : width;
}
