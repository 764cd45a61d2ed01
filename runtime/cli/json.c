/* Objects are written with a member to a line. */
#include "runtime/cli/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Writing ---- */

void snn_json_format(SnnJson *json, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json->lacks_memory |= !snn_buffer_vformat(&json->text, format, arguments);
    va_end(arguments);
}

/* The length of the UTF-8 character at `bytes`, or 0 if it is malformed, overlong, a surrogate or too large. */
static int character_length(const unsigned char *bytes) {
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0xc0)
        return bytes[0] < 0x80;
    int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    unsigned code = bytes[0] & (0xffU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= smallest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

void snn_json_string(SnnJson *json, const char *text) {
    if (text == NULL) {
        snn_json_format(json, "null");
        return;
    }
    snn_json_format(json, "\"");
    while (*text != '\0') {
        int length = character_length((const unsigned char *)text);
        if (length == 0 || (unsigned char)*text < ' ')
            snn_json_format(json, "\\u%04x", length == 0 ? 0xfffdU : (unsigned char)*text);
        else
            snn_json_format(json, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", length, text);
        text += length == 0 ? 1 : length;
    }
    snn_json_format(json, "\"");
}

void snn_json_number(SnnJson *json, double number) {
    char text[32] = "null";
    for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    snn_json_format(json, "%s", text);
}

void snn_json_open(SnnJson *json) {
    snn_json_format(json, "{");
    json->depth++;
    json->has_member = false;
}

SnnJson *snn_json_key(SnnJson *json, const char *key) {
    snn_json_format(json, "%s\n%*s", json->has_member ? "," : "", 2 * json->depth, "");
    snn_json_string(json, key);
    snn_json_format(json, ": ");
    json->has_member = true;
    return json;
}

void snn_json_close(SnnJson *json) {
    json->depth--;
    if (json->has_member)
        snn_json_format(json, "\n%*s", 2 * json->depth, "");
    snn_json_format(json, "}");
    json->has_member = true;
}

/* ---- Reading ---- */

enum { DEEPEST_NESTING = 32 };

typedef struct {
    char *at;
    const char *keys[DEEPEST_NESTING];
    SnnJsonVisitor *visit;
    void *context;
} Reader;

static bool accept(Reader *reader, char token) {
    reader->at += strspn(reader->at, " \t\r\n");
    if (*reader->at != token)
        return false;
    reader->at++;
    return true;
}

/* After the opening quote. */
static bool read_string(Reader *reader, const char **string) {
    *string = reader->at;
    for (; *reader->at != '"'; reader->at++) {
        reader->at += *reader->at == '\\';
        if (*reader->at == '\0')
            return false;
    }
    *reader->at++ = '\0';
    return true;
}

static bool read_value(Reader *reader, int depth);

static bool read_items(Reader *reader, int depth, char closing) {
    if (depth == DEEPEST_NESTING)
        return false;
    if (accept(reader, closing))
        return true;
    reader->keys[depth] = "";
    do {
        if (closing == '}' &&
            !(accept(reader, '"') && read_string(reader, &reader->keys[depth]) && accept(reader, ':')))
            return false;
        if (!read_value(reader, depth + 1))
            return false;
    } while (accept(reader, ','));
    return accept(reader, closing);
}

static bool read_value(Reader *reader, int depth) {
    if (accept(reader, '{'))
        return read_items(reader, depth, '}');
    if (accept(reader, '['))
        return read_items(reader, depth, ']');
    if (accept(reader, '"')) {
        const char *string;
        if (!read_string(reader, &string))
            return false;
        reader->visit(reader->context, reader->keys, depth, string);
        return true;
    }
    size_t length = strcspn(reader->at, ",]} \t\r\n");
    reader->at += length;
    return length > 0;
}

bool snn_visit_json_strings(char *text, SnnJsonVisitor *visit, void *context) {
    Reader reader = {.visit = visit, .context = context};
    reader.at = text;
    return read_value(&reader, 0) && accept(&reader, '\0');
}
