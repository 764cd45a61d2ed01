/* The run that an output folder holds. Its run.json lists its files, and no other is ever moved or removed. */
#pragma once

#include "runtime/cli/folder.h"

typedef struct {
    const SnnFolder *folder;
    const char *checksum; /* of the checkpoint that the new run resumes from, or NULL */
    SnnBuffer json;
    SnnBuffer files; /* sorted pointers into the JSON */
    bool exists, lacks_memory;
    bool has_ended;              /* or else it is still running, or was killed */
    bool has_saved, has_resumed; /* that checkpoint */
} SnnEarlierRun;

/* The name of the folder, within the output folder, that the earlier run went to. Empty if nothing was moved. */
typedef struct {
    char name[32];
} SnnPlace;

/* These report their own failures. */

/* It must be freed after a failure too. */
bool snn_read_earlier_run(SnnEarlierRun *earlier, const SnnFolder *folder, const char *checksum);
void snn_free_earlier_run(SnnEarlierRun *earlier);
/* Fails if something of that name is there and the earlier run did not make it. */
bool snn_check_file_is_free(const SnnEarlierRun *earlier, const char *name);
/* A run that the new one continues becomes the next part-N/. Any other goes to the next earlier-N/, or is removed if
 * the new one `replaces` it. Its parts share its fate, unless they lead up to the new run too. */
bool snn_clear_earlier_run(const SnnEarlierRun *earlier, bool replaces, SnnPlace *place);
