/* The output folder, which one simulator at a time writes to. */
#pragma once

#include "runtime/cli/console.h"

#include "runtime/os/os.h"

typedef struct {
    const char *path;
    int descriptor, lock;
    bool lacks_locks; /* its file system has none, so other simulators are not kept out */
    SnnConsole *console;
} SnnFolder;

/* These report their own failures. */

/* Makes the folder and its parents, checks that it can be written, and keeps other simulators out until it is closed.
 * Earlier results stay as they are. It must be closed after a failure too. */
bool snn_open_folder(SnnFolder *folder, const char *path, SnnConsole *console);
void snn_close_folder(const SnnFolder *folder);

/* Reports errno as the reason why `action` ("write") failed on a file, and returns false. */
bool snn_file_failure(const SnnFolder *folder, const char *action, const char *name);
