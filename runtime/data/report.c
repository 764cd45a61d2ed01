/* Messages about data files, and the search for a column by its name. */
#include "runtime/data/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMES_LISTED = 20 };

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

static size_t count_matches(const SnnDataText *names, size_t count, const char *name,
                            bool (*matches)(SnnDataText, const char *), size_t *index) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (matches(names[i], name) && found++ == 0)
            *index = i;
    return found;
}

static bool list_names(const SnnDataText *names, size_t count, SnnBuffer *list) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        if (names[i].length > 0 && listed++ < MOST_NAMES_LISTED &&
            !snn_buffer_format(list, "%s'%s'", listed > 1 ? ", " : "", snn_data_excerpt(names[i]).text))
            return false;
    return listed <= MOST_NAMES_LISTED || snn_buffer_format(list, " and %zu more", listed - MOST_NAMES_LISTED);
}

bool snn_find_column(const SnnBuffer *names, const char *name, size_t *index, int64_t line,
                     const SnnDataReport *report) {
    const SnnDataText *texts = (const SnnDataText *)names->bytes;
    size_t count = names->length / sizeof *texts;
    size_t found = count_matches(texts, count, name, snn_data_text_is, index);
    if (found == 0)
        found = count_matches(texts, count, name, snn_data_text_is_any_case, index);
    if (found > 1)
        return SNN_DATA_FAIL(report, line, "%zu columns are called '%s'; give them different names", found, name);
    if (found == 1)
        return true;
    SnnBuffer list = {0};
    if (list_names(texts, count, &list) && list.length > 0)
        snn_data_error(report, line, "there is no column '%s'; the columns are %s", name, list.bytes);
    else
        snn_data_error(report, line, "there is no column '%s', as the file has no named columns", name);
    snn_buffer_free(&list);
    return false;
}
