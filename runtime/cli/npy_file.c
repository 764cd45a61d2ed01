/* The header has room for the largest count of rows, so it can be patched in place. It is patched after the rows are
 * written, so it never promises more than the file holds. */
#include "runtime/cli/npy_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PREFIX_BYTES = 10, HEADER_ALIGNMENT = 64, COUNT_DIGITS = 20 };

/* The count comes first in the header, so that it is at the same place in every file. */
static const char before_count[] = "{'shape': (";

_Static_assert(sizeof(SnnEvent) == 16 && sizeof(SnnSynapse) == 16, "rows are written as they are, without padding");

/* ---- The header ---- */

static char byte_order(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one == 1 ? '<' : '>';
}

static bool format_sample_type(SnnBuffer *header, SnnType type) {
    switch (type) {
    case SNN_BOOL: return snn_buffer_format(header, "'|b1'");
    case SNN_INT64: return snn_buffer_format(header, "'%ci8'", byte_order());
    case SNN_FLOAT32: return snn_buffer_format(header, "'%cf4'", byte_order());
    case SNN_FLOAT64: return snn_buffer_format(header, "'%cf8'", byte_order());
    }
    return false;
}

static bool format_type(SnnBuffer *header, const SnnRecordingInfo *recording) {
    char order = byte_order();
    switch (recording->kind) {
    case SNN_RECORDING_EVENTS:
        return snn_buffer_format(header, "[('t', '%cf8'), ('id', '%cu4'), ('instance', '%cu4')]", order, order, order);
    case SNN_RECORDING_SYNAPSES:
        return snn_buffer_format(header, "[('pre', '%cu4'), ('post', '%cu4'), ('delay', '%cf8')]", order, order, order);
    case SNN_RECORDING_SAMPLES: return format_sample_type(header, recording->type);
    }
    return false;
}

static bool format_header(SnnBuffer *header, const SnnRecordingInfo *recording) {
    if (!snn_buffer_append(header, "\x93NUMPY\1\0\0\0", PREFIX_BYTES) ||
        !snn_buffer_format(header, "%s%*d,", before_count, COUNT_DIGITS, 0))
        return false;
    for (size_t axis = 0; recording->kind == SNN_RECORDING_SAMPLES && axis < recording->rank; axis++)
        if (!snn_buffer_format(header, " %" PRIu64 ",", recording->shape[axis]))
            return false;
    if (!snn_buffer_format(header, "), 'fortran_order': False, 'descr': ") || !format_type(header, recording))
        return false;
    int padding = (int)(HEADER_ALIGNMENT - (header->length + strlen("}\n")) % HEADER_ALIGNMENT);
    if (!snn_buffer_format(header, "}%*s\n", padding, ""))
        return false;
    size_t length = header->length - PREFIX_BYTES;
    header->bytes[PREFIX_BYTES - 2] = (char)(length & 0xff);
    header->bytes[PREFIX_BYTES - 1] = (char)(length >> 8);
    return true;
}

bool snn_plan_npy_file(SnnNpyFile *file, const SnnFolder *folder, SnnRecordingInfo recording) {
    *file = (SnnNpyFile){.folder = folder, .recording = recording, .descriptor = -1};
    return (snn_buffer_format(&file->name, "%s.npy", recording.name) && format_header(&file->header, &recording)) ||
           SNN_CONSOLE_FAIL(folder->console, "out of memory");
}

/* ---- Writing ---- */

/* Gives up writing a file. Keeps errno, and returns false. */
static bool abandon(SnnNpyFile *file) {
    int cause = errno;
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    file->is_writable = false;
    errno = cause;
    return false;
}

static bool fail(SnnNpyFile *file, const char *action) {
    abandon(file);
    return snn_file_failure(file->folder, action, file->name.bytes);
}

/* A network file system may report a full disk only here. */
static bool release_descriptor(SnnNpyFile *file) {
    int descriptor = file->descriptor;
    file->descriptor = -1;
    return descriptor < 0 || close(descriptor) == 0;
}

bool snn_close_npy_file(SnnNpyFile *file) { return release_descriptor(file) || fail(file, "write"); }

static bool open_for_writing(SnnNpyFile *file) {
    if (file->descriptor < 0)
        file->descriptor = openat(file->folder->descriptor, file->name.bytes, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    return file->descriptor >= 0;
}

bool snn_sync_npy_file(SnnNpyFile *file) {
    if (!open_for_writing(file) || (fsync(file->descriptor) != 0 && errno != EINVAL))
        return fail(file, "write");
    return file->stays_open || snn_close_npy_file(file);
}

/* A file gets its name only once it has its header. */
bool snn_create_npy_file(SnnNpyFile *file) {
    file->is_writable =
        snn_replace_file(file->folder->descriptor, file->name.bytes, file->header.bytes, file->header.length) ||
        snn_file_failure(file->folder, "write", file->name.bytes);
    return file->is_writable && (!file->stays_open || open_for_writing(file) || fail(file, "open"));
}

bool snn_reshape_npy_file(SnnNpyFile *file, SnnRecordingInfo recording) {
    file->recording = recording;
    file->header.length = 0;
    if (!format_header(&file->header, &recording))
        return SNN_CONSOLE_FAIL(file->folder->console, "out of memory");
    return snn_close_npy_file(file) && snn_create_npy_file(file);
}

static bool write_count(const SnnNpyFile *file, uint64_t count) {
    char digits[COUNT_DIGITS + 1];
    (void)snprintf(digits, sizeof digits, "%*" PRIu64, COUNT_DIGITS, count);
    return snn_write_at(file->descriptor, digits, COUNT_DIGITS, (off_t)(PREFIX_BYTES + strlen(before_count)));
}

/* Gives back the space of rows that were written in part, which may be what run.json needs. */
static void cut_back(const SnnNpyFile *file, off_t length) {
    int cause = errno;
    while (ftruncate(file->descriptor, length) != 0 && errno == EINTR)
        continue;
    errno = cause;
}

bool snn_append_npy_rows(SnnNpyFile *file, const void *rows, uint64_t count) {
    if (count == 0 || !file->is_writable)
        return true;
    if (!open_for_writing(file))
        return abandon(file);
    off_t end = (off_t)(file->header.length + file->written_rows * file->recording.row_bytes);
    if (!snn_write_at(file->descriptor, rows, count * file->recording.row_bytes, end) ||
        !write_count(file, file->written_rows + count)) {
        cut_back(file, end);
        return abandon(file);
    }
    file->written_rows += count;
    return file->stays_open || release_descriptor(file) || abandon(file);
}

void snn_free_npy_file(SnnNpyFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    snn_buffer_free(&file->name);
    snn_buffer_free(&file->header);
}
