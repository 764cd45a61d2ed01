/* Takes recorded rows to their files, on a thread of its own if there are many, so that the simulation can go on. */
#pragma once

#include "runtime/cli/npy_file.h"

#include <pthread.h>

typedef struct {
    SnnBuffer bytes;
    uint64_t count;
} SnnRows;

typedef struct {
    SnnNpyFile *files;
    size_t file_count;
    SnnRows *gathered; /* one for each file */
    size_t gathered_bytes;
    bool has_thread, has_reported;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    bool is_busy, is_stopping; /* under the lock */

    /* While the thread is busy, these and the files are its alone. */
    SnnRows *batch;
    const SnnNpyFile *failed_file; /* the first */
    int failure;                   /* its errno */
} SnnWriter;

/* These return false once anything has failed, and report the first failure only. The other files are still written. */

/* The files must have been created. After a success the writer must be stopped. */
bool snn_start_writer(SnnWriter *writer, SnnNpyFile *files, size_t count, SnnConsole *console);
/* Copies the rows, to be written later. */
bool snn_gather_rows(SnnWriter *writer, size_t file, const void *rows, size_t count);
/* Has the gathered rows written if there are enough of them, or if it `flushes`. Waits while earlier ones are. */
bool snn_pass_rows_on(SnnWriter *writer, bool flushes);
/* Returns when all gathered rows are in their files. */
bool snn_stop_writer(SnnWriter *writer);
/* Writes the rows at once, without a copy. All that were gathered must be in their files. */
bool snn_write_last_rows(SnnWriter *writer, size_t file, const void *rows, size_t count);
