#include "runtime/io/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void snn_data_error(const SnnDataReport *report, int64_t line, const char *format, ...) {
    int length = line > 0 ? snprintf(report->message, report->size, "%s, line %" PRId64 ": ", report->path, line)
                          : snprintf(report->message, report->size, "%s: ", report->path);
    if (length < 0 || (size_t)length >= report->size)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(report->message + length, report->size - (size_t)length, format, arguments);
    va_end(arguments);
}

SnnDataExcerpt snn_data_excerpt(SnnDataText text) {
    SnnDataExcerpt excerpt = {{0}};
    size_t length = text.length;
    if (length >= sizeof excerpt.text) {
        length = sizeof excerpt.text - sizeof "...";
        while (length > 0 && (text.start[length] & 0xc0) == 0x80) /* not within a character */
            length--;
        memcpy(excerpt.text + length, "...", sizeof "...");
    }
    for (size_t i = 0; i < length; i++)
        excerpt.text[i] = (char)((unsigned char)text.start[i] < ' ' ? ' ' : text.start[i]);
    return excerpt;
}

bool snn_data_text_is(SnnDataText text, const char *word) {
    return strlen(word) == text.length && memcmp(text.start, word, text.length) == 0;
}

/* tolower would depend on the locale. */
static int lower_case(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

bool snn_data_text_is_any_case(SnnDataText text, const char *word) {
    if (strlen(word) != text.length)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (lower_case(text.start[i]) != lower_case(word[i]))
            return false;
    return true;
}
