/* Makes the files of a run's recordings, in place of an earlier run's, and finishes them. */
#include "runtime/command/run.h"

#include <stdlib.h>

/* A model may have thousands of recordings, which take turns with a descriptor. */
enum { MOST_OPEN_FILES = 32 };

static bool plan_files(SnnRun *run) {
    size_t count = snn_info(run->simulation).recording_count;
    run->files = calloc(count + 1, sizeof *run->files);
    if (run->files == NULL)
        return SNN_CONSOLE_FAIL(&run->console, "out of memory");
    for (size_t i = 0; i < count; i++) {
        SnnNpyFile *file = &run->files[run->file_count++];
        if (!snn_plan_npy_file(file, &run->folder, snn_recording(run->simulation, i)) ||
            !snn_check_file_is_free(&run->folder, file->name.bytes))
            return false;
        file->stays_open = i < MOST_OPEN_FILES;
    }
    return true;
}

/* In this order, run.json lists every file of ours wherever the process is killed. */
bool snn_replace_earlier_run(SnnRun *run) {
    if (run->rank > 0)
        return true;
    bool continues = run->folder.earlier_resumed_step < snn_info(run->simulation).resumed_step;
    if (!plan_files(run) || !(continues ? snn_shelve_earlier_run : snn_remove_earlier_files)(&run->folder) ||
        !snn_write_run_json(run))
        return false;
    for (size_t i = 0; i < run->file_count; i++)
        if (!snn_create_npy_file(&run->files[i]))
            return false;
    return true;
}

bool snn_sync_files(SnnRun *run) {
    for (size_t i = 0; i < run->file_count; i++)
        if (!snn_sync_npy_file(&run->files[i]))
            return false;
    return true;
}

bool snn_reshape_files(SnnRun *run) {
    for (size_t i = 0; i < run->file_count; i++) {
        SnnRecordingInfo recording = snn_recording(run->simulation, i);
        if (recording.row_bytes != run->files[i].recording.row_bytes &&
            !snn_reshape_npy_file(&run->files[i], recording))
            return false;
    }
    return true;
}

bool snn_close_files(SnnRun *run) {
    for (size_t i = 0; i < run->file_count; i++)
        if (!snn_close_npy_file(&run->files[i]))
            return false;
    return true;
}

void snn_free_files(SnnRun *run) {
    for (size_t i = 0; i < run->file_count; i++)
        snn_free_npy_file(&run->files[i]);
    free(run->files);
}
