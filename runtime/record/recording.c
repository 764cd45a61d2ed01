/* Keeps the shape and the rows of each recording in host memory, until they are drained. */
#include "runtime/record/recording.h"

#include <stdlib.h>

size_t snn_row_bytes(const SnnSimulation *simulation, size_t index) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    switch (recording->kind) {
    case SNN_RECORDING_EVENTS: return sizeof(SnnEvent);
    case SNN_RECORDING_SYNAPSES: return sizeof(SnnSynapse);
    case SNN_RECORDING_SAMPLES: break;
    }
    return simulation->recorders[index].elements * snn_type_bytes(recording->type);
}

void *snn_add_rows(SnnSimulation *simulation, size_t recording, size_t count) {
    SnnRecorder *recorder = &simulation->recorders[recording];
    void *rows = snn_buffer_extend(&recorder->rows, count * snn_row_bytes(simulation, recording));
    if (!rows) {
        snn_fail_for_memory(simulation);
        return NULL;
    }
    recorder->row_count += count;
    return rows;
}

uint64_t snn_samples_before(const SnnRecorder *recorder, int64_t step) {
    int64_t last = step - 1 < recorder->last ? step - 1 : recorder->last;
    return last < recorder->first ? 0 : (uint64_t)((last - recorder->first) / recorder->every + 1);
}

const SnnBuffer *snn_cut_runs_of(const SnnSimulation *simulation, const SnnRecordingDescription *recording) {
    return recording->list < 0 ? NULL
                               : snn_cut_runs(simulation, recording->group - simulation->model->population_count);
}

/* ---- Setting up ---- */

void snn_shape_recorders(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    for (size_t index = 0; index < model->recording_count; index++) {
        const SnnRecordingDescription *recording = &model->recordings[index];
        SnnRecorder *recorder = &simulation->recorders[index];
        recorder->rank = 0;
        if (recording->is_per_instance)
            recorder->shape[recorder->rank++] = model->batch;
        for (uint32_t axis = 0; axis < recording->rank; axis++)
            recorder->shape[recorder->rank++] = recording->shape[axis];
        if (recording->list >= 0)
            recorder->shape[recorder->rank++] = *snn_scalar(simulation, model->lists[recording->list].count);
        recorder->elements = 1;
        for (size_t axis = 0; axis < recorder->rank; axis++)
            recorder->elements *= recorder->shape[axis];
        recorder->own_elements = recorder->elements;
        if (snn_cut_runs_of(simulation, recording)) {
            uint64_t count = snn_count_synapses(simulation, recording->group - model->population_count);
            recorder->elements = recorder->shape[recorder->rank - 1] = count;
        }
    }
}

bool snn_prepare_recorders(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    simulation->recorders = snn_allocate(simulation, model->recording_count, sizeof(SnnRecorder));
    if (!simulation->recorders)
        return false;
    for (size_t index = 0; index < model->recording_count; index++) {
        const SnnRecordingDescription *recording = &model->recordings[index];
        SnnRecorder *recorder = &simulation->recorders[index];
        if (!recording->is_at_end) {
            recorder->first = (int64_t)*snn_scalar(simulation, recording->first);
            recorder->every = (int64_t)*snn_scalar(simulation, recording->every);
            recorder->last = (int64_t)*snn_scalar(simulation, recording->last);
        }
    }
    return snn_export_synapses(simulation);
}

void snn_free_recorders(SnnSimulation *simulation) {
    for (size_t index = 0; simulation->recorders && index < simulation->model->recording_count; index++) {
        snn_buffer_free(&simulation->recorders[index].rows);
        free(simulation->recorders[index].constant);
    }
    free(simulation->recorders);
}

/* ---- Handing over ---- */

SnnRecordingInfo snn_describe_recording(const SnnSimulation *simulation, size_t index) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    SnnRecordingInfo info = {
        .name = recording->name,
        .group = simulation->model->group_names[recording->group],
        .unit = recording->unit,
        .kind = recording->kind,
        .type = recording->type,
        .range_count = recording->range_count,
        .ranges = recording->ranges,
        .is_at_end = recording->is_at_end,
        .is_per_instance = recording->is_per_instance,
    };
    if (!simulation->is_built)
        return info;
    const SnnRecorder *recorder = &simulation->recorders[index];
    info.row_bytes = snn_row_bytes(simulation, index);
    info.rank = recorder->rank;
    info.shape = recorder->shape;
    info.first_step = recorder->first;
    if (snn_is_periodic(recording))
        info.first_step += (int64_t)snn_samples_before(recorder, simulation->resumed_step) * recorder->every;
    info.step_gap = recorder->every;
    info.last_step = recorder->last;
    return info;
}

SnnStatus snn_drain(SnnSimulation *simulation, size_t index, const void **rows, size_t *count) {
    if (!snn_require_built(simulation))
        return simulation->status;
    if (index >= simulation->model->recording_count)
        return SNN_MISUSE(simulation, "there is no recording %zu", index);
    SnnRecorder *recorder = &simulation->recorders[index];
    *rows = recorder->rows.bytes;
    *count = recorder->row_count;
    recorder->rows.length = recorder->row_count = 0;
    return SNN_OK;
}
