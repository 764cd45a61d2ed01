/* Reads a whole file, recognises the formats that users mistake for NPY or CSV, and decodes text. */
#include "runtime/data/content.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { READ_BYTES = 1 << 16 };

static bool read_stream(FILE *stream, SnnBuffer *content, const SnnDataReport *report) {
    struct stat status;
    if (fstat(fileno(stream), &status) != 0)
        return SNN_DATA_FAIL(report, 0, "cannot read it: %s", strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return SNN_DATA_FAIL(report, 0, "it is a %s, not a file", S_ISDIR(status.st_mode) ? "directory" : "device");
    /* The first read takes all of a regular file. A pipe does not tell its size. */
    for (size_t wanted = (size_t)status.st_size + 1;; wanted = READ_BYTES) {
        char *room = snn_buffer_extend(content, wanted);
        if (room == NULL)
            return SNN_DATA_NO_MEMORY(report);
        size_t got = fread(room, 1, wanted, stream);
        content->length -= wanted - got;
        if (got < wanted) {
            room[got] = '\0';
            return !ferror(stream) || SNN_DATA_FAIL(report, 0, "cannot read it: %s", strerror(errno));
        }
    }
}

static bool read_file(SnnBuffer *content, const SnnDataReport *report) {
    FILE *stream = fopen(report->path, "rb");
    if (stream == NULL)
        return SNN_DATA_FAIL(report, 0, "cannot open it: %s", strerror(errno));
    bool is_read = read_stream(stream, content, report);
    (void)fclose(stream);
    return is_read;
}

static bool starts_with(const SnnBuffer *content, const char *prefix) {
    return strncmp(content->bytes, prefix, strlen(prefix)) == 0;
}

static bool refuse_other_formats(const SnnBuffer *content, const SnnDataReport *report) {
    static const struct {
        const char *magic, *description;
    } formats[] = {
        {"PK\3\4", "a zip archive, such as .npz or .xlsx; save each array with numpy.save, or the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"\x89HDF", "an HDF5 file; save each array with numpy.save"},
        {"MATLAB 5.0 MAT", "a MATLAB file; save each array as CSV or with numpy.save"},
        {"MATLAB 7.3 MAT", "a MATLAB file; save each array as CSV or with numpy.save"},
        {"\x80\4", "a Python pickle; save the array with numpy.save"},
        {"\x80\5", "a Python pickle; save the array with numpy.save"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the data with 'git lfs pull'"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (starts_with(content, formats[i].magic))
            return SNN_DATA_FAIL(report, 0, "it is %s", formats[i].description);
    return true;
}

static bool append_utf8(SnnBuffer *text, uint32_t code) {
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char *bytes = snn_buffer_extend(text, (size_t)following + 1);
    if (bytes == NULL)
        return false;
    for (int i = following; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
    bytes[0] = (unsigned char)(lead[following] | code);
    return true;
}

static uint32_t utf16_unit(const SnnBuffer *content, size_t at, bool is_big_endian) {
    const unsigned char *bytes = (const unsigned char *)content->bytes + at;
    return (uint32_t)bytes[!is_big_endian] << 8 | bytes[is_big_endian];
}

static bool decode_utf16(SnnBuffer *content, bool is_big_endian) {
    SnnBuffer text = {0};
    bool has_memory = true;
    for (size_t at = 0; has_memory && at < content->length; at += 2) {
        uint32_t code = utf16_unit(content, at, is_big_endian);
        if ((code & 0xfc00) == 0xd800 && at + 2 < content->length &&
            (utf16_unit(content, at + 2, is_big_endian) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10) + (utf16_unit(content, at, is_big_endian) & 0x3ff);
        }
        has_memory = append_utf8(&text, code);
    }
    has_memory = has_memory && snn_buffer_format(&text, "%s", "");
    snn_buffer_free(content);
    *content = text;
    return has_memory;
}

/* Without a byte-order mark, UTF-16 shows by the zero half of its first letter. */
static bool decode_text(SnnBuffer *content, const SnnDataReport *report) {
    if (content->length >= 2 && content->length % 2 == 0) {
        bool is_big_endian = starts_with(content, "\xfe\xff") || content->bytes[0] == '\0';
        bool is_little_endian = starts_with(content, "\xff\xfe") || content->bytes[1] == '\0';
        if (is_big_endian != is_little_endian && !decode_utf16(content, is_big_endian))
            return SNN_DATA_NO_MEMORY(report);
    }
    if (strlen(content->bytes) != content->length)
        return SNN_DATA_FAIL(report, 0, "it is neither an NPY file nor CSV text in UTF-8 or UTF-16");
    if (starts_with(content, "\xef\xbb\xbf")) {
        content->length -= 3;
        memmove(content->bytes, content->bytes + 3, content->length + 1);
    }
    if (content->length > 0 && content->bytes[content->length - 1] == '\x1a') /* how DOS ends a file */
        content->bytes[--content->length] = '\0';
    return true;
}

bool snn_load_content(SnnBuffer *content, SnnContentKind *kind, const SnnDataReport *report) {
    if (!read_file(content, report))
        return false;
    *kind = starts_with(content, "\x93NUMPY") ? SNN_CONTENT_NPY : SNN_CONTENT_TEXT;
    return *kind == SNN_CONTENT_NPY || (refuse_other_formats(content, report) && decode_text(content, report));
}
