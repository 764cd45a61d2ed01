/* The output folder. Its run.json lists the files that a simulator made there, and no other is ever replaced. */
#pragma once

#include "runtime/command/console.h"

#include <sys/types.h>

typedef struct {
    const char *path;
    int descriptor;
    SnnConsole *console;
    SnnBuffer earlier_json;
    SnnBuffer earlier_files; /* sorted pointers into earlier_json */
    int64_t earlier_resumed_step;
} SnnFolder;

/* These report their own failures. */

/* Makes the folder and its parents, checks that it can be written, and keeps other simulators out until it is closed.
 * Earlier results stay as they are. It must be closed after a failure too. */
bool snn_open_folder(SnnFolder *folder, const char *path, SnnConsole *console);
void snn_close_folder(SnnFolder *folder);
/* Fails if something of that name is there and the earlier run did not make it. */
bool snn_check_file_is_free(const SnnFolder *folder, const char *name);
bool snn_remove_earlier_files(const SnnFolder *folder);
/* Moves its files and its run.json, if it has recordings, to a new folder: part-1/, part-2/ and so on. */
bool snn_shelve_earlier_run(const SnnFolder *folder);
/* A reader sees the old file or the new one, never a part. */
bool snn_replace_file(const SnnFolder *folder, const char *name, const SnnBuffer *text);

/* Reports errno as the reason why `action` ("write") failed on a file, and returns false. */
bool snn_file_failure(const SnnFolder *folder, const char *action, const char *name);
/* Writes all of the bytes, or leaves the reason in errno. */
bool snn_write_at(int descriptor, const void *bytes, size_t size, off_t offset);
