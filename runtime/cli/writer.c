/* Two sets of buffers take turns: rows gather in one while the other is written. That bounds the memory, and once they
 * have grown nothing is allocated. */
#include "runtime/cli/writer.h"

#include <errno.h>
#include <stdlib.h>

/* A batch is larger if there are many files, since each costs a few system calls however little it is given. */
enum { SMALLEST_BATCH = 1 << 20, BYTES_FOR_A_FILE = 1 << 16, LARGEST_BATCH = 1 << 26 };

static void note_failure(SnnWriter *writer, size_t file) {
    if (writer->failed_file == NULL) {
        writer->failed_file = &writer->files[file];
        writer->failure = errno;
    }
}

static void write_rows(SnnWriter *writer, size_t file, const void *rows, uint64_t count) {
    if (!snn_append_npy_rows(&writer->files[file], rows, count))
        note_failure(writer, file);
}

static void write_batch(SnnWriter *writer) {
    for (size_t i = 0; i < writer->file_count; i++) {
        SnnRows *rows = &writer->batch[i];
        write_rows(writer, i, rows->bytes.bytes, rows->count);
        if (rows->bytes.length < rows->bytes.capacity / 16) /* the recording has fallen quiet */
            snn_buffer_free(&rows->bytes);
        rows->count = rows->bytes.length = 0;
    }
}

/* ---- The thread ---- */

static void set_flag(SnnWriter *writer, bool *flag, bool value) {
    pthread_mutex_lock(&writer->lock);
    *flag = value;
    pthread_cond_broadcast(&writer->has_changed);
    pthread_mutex_unlock(&writer->lock);
}

/* Waits until the thread is busy, or idle. Returns false if it is time to stop instead. */
static bool await_busy(SnnWriter *writer, bool is_busy) {
    pthread_mutex_lock(&writer->lock);
    while (writer->is_busy != is_busy && !writer->is_stopping)
        pthread_cond_wait(&writer->has_changed, &writer->lock);
    bool has_come = writer->is_busy == is_busy;
    pthread_mutex_unlock(&writer->lock);
    return has_come;
}

static void *write_batches(void *context) {
    SnnWriter *writer = context;
    while (await_busy(writer, true)) {
        write_batch(writer);
        set_flag(writer, &writer->is_busy, false);
    }
    return NULL;
}

/* ---- The caller's side ---- */

/* The thread must not be busy. */
static bool check_for_failure(SnnWriter *writer) {
    if (writer->failed_file != NULL && !writer->has_reported) {
        writer->has_reported = true;
        errno = writer->failure;
        snn_file_failure(writer->failed_file->folder, "write", writer->failed_file->name.bytes);
    }
    return writer->failed_file == NULL;
}

static void take_batch(SnnWriter *writer) {
    SnnRows *empty = writer->batch;
    writer->batch = writer->gathered;
    writer->gathered = empty;
    writer->gathered_bytes = 0;
}

bool snn_start_writer(SnnWriter *writer, SnnNpyFile *files, size_t count, SnnConsole *console) {
    *writer = (SnnWriter){.files = files,
                          .file_count = count,
                          .gathered = calloc(count + 1, sizeof(SnnRows)),
                          .batch = calloc(count + 1, sizeof(SnnRows)),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_changed = PTHREAD_COND_INITIALIZER};
    if (writer->gathered != NULL && writer->batch != NULL)
        return true;
    free(writer->gathered);
    free(writer->batch);
    return SNN_CONSOLE_FAIL(console, "out of memory");
}

/* Without memory for a copy, the rows are written on the spot, after all that came before them. */
bool snn_gather_rows(SnnWriter *writer, size_t file, const void *rows, size_t count) {
    size_t bytes = count * writer->files[file].recording.row_bytes;
    if (bytes == 0 || snn_buffer_append(&writer->gathered[file].bytes, rows, bytes)) {
        writer->gathered[file].count += count;
        writer->gathered_bytes += bytes;
        return true;
    }
    await_busy(writer, false);
    take_batch(writer);
    write_batch(writer);
    return snn_write_last_rows(writer, file, rows, count);
}

/* If no thread can be had, the caller does the writing. */
bool snn_pass_rows_on(SnnWriter *writer, bool flushes) {
    bool is_full = writer->gathered_bytes >= SMALLEST_BATCH + writer->file_count * BYTES_FOR_A_FILE ||
                   writer->gathered_bytes >= LARGEST_BATCH;
    if (!is_full && !flushes)
        return true;
    if (is_full && !writer->has_thread)
        writer->has_thread = pthread_create(&writer->thread, NULL, write_batches, writer) == 0;
    await_busy(writer, false);
    take_batch(writer);
    if (!writer->has_thread)
        write_batch(writer);
    bool has_succeeded = check_for_failure(writer);
    if (writer->has_thread)
        set_flag(writer, &writer->is_busy, true);
    return has_succeeded;
}

bool snn_stop_writer(SnnWriter *writer) {
    set_flag(writer, &writer->is_stopping, true);
    if (writer->has_thread)
        pthread_join(writer->thread, NULL);
    take_batch(writer);
    write_batch(writer);
    for (size_t i = 0; i < writer->file_count; i++) {
        snn_buffer_free(&writer->gathered[i].bytes);
        snn_buffer_free(&writer->batch[i].bytes);
    }
    free(writer->gathered);
    free(writer->batch);
    pthread_cond_destroy(&writer->has_changed);
    pthread_mutex_destroy(&writer->lock);
    return check_for_failure(writer);
}

bool snn_write_last_rows(SnnWriter *writer, size_t file, const void *rows, size_t count) {
    write_rows(writer, file, rows, count);
    return check_for_failure(writer);
}
