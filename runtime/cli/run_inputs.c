/* Finds the absolute paths of the files that a run has read, for its run.json. */
#include "runtime/cli/run.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A pipe has no path but the one that was given. */
static bool add_input(SnnRun *run, const char *data, const char *kind, const char *path) {
    if (path == NULL)
        return true;
    char *absolute = realpath(path, NULL);
    SnnInput input = {.data = data, .kind = kind};
    bool is_added = snn_buffer_format(&input.path, "%s", absolute != NULL ? absolute : path) &&
                    snn_buffer_append(&run->inputs, &input, sizeof input);
    if (!is_added)
        snn_buffer_free(&input.path);
    free(absolute);
    return is_added || SNN_CONSOLE_FAIL(&run->console, "out of memory");
}

bool snn_list_inputs(SnnRun *run) {
    SnnFileInfo file;
    for (size_t i = 0; (file = snn_file(run->simulation, i)).name != NULL; i++)
        if (!add_input(run, file.name, "data", file.path))
            return false;
    return add_input(run, NULL, "checkpoint", run->options.resume_path) &&
           add_input(run, NULL, "tuning", run->options.tuning_path);
}

void snn_follow_inputs(SnnRun *run, const SnnPlace *place) {
    char *folder = realpath(run->folder.path, NULL);
    size_t length = folder != NULL ? strlen(folder) : 0;
    for (size_t i = 0; folder != NULL && i < snn_input_count(run); i++) {
        SnnBuffer *path = &((SnnInput *)run->inputs.bytes)[i].path, moved = {0};
        if (strncmp(path->bytes, folder, length) == 0 && access(path->bytes, F_OK) != 0 &&
            snn_buffer_format(&moved, "%s/%s%s", folder, place->name, path->bytes + length)) {
            snn_buffer_free(path);
            *path = moved;
        }
    }
    free(folder);
}

void snn_free_inputs(SnnRun *run) {
    for (size_t i = 0; i < snn_input_count(run); i++)
        snn_buffer_free(&((SnnInput *)run->inputs.bytes)[i].path);
    snn_buffer_free(&run->inputs);
}
