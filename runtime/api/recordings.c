/* Describes recordings to the caller, and hands over their rows. */
#include "runtime/api/simulation.h"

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
    const SnnRecorder *recorder = &simulation->monitor.recorders[index];
    info.row_bytes = snn_row_bytes(&simulation->monitor, index);
    info.rank = recorder->rank;
    info.shape = recorder->shape;
    info.first_step = recorder->first;
    if (snn_is_periodic(recording))
        info.first_step +=
            (int64_t)snn_samples_before(recorder, simulation->checkpoints.resumed_step) * recorder->every;
    info.step_gap = recorder->every;
    info.last_step = recorder->last;
    return info;
}

SnnStatus snn_drain(SnnSimulation *simulation, size_t index, const void **rows, size_t *count) {
    if (!snn_require_built(simulation))
        return simulation->device.status;
    if (index >= simulation->model->recording_count)
        return SNN_MISUSE(simulation, "there is no recording %zu", index);
    SnnRecorder *recorder = &simulation->monitor.recorders[index];
    *rows = recorder->rows.bytes;
    *count = recorder->row_count;
    recorder->rows.length = recorder->row_count = 0;
    return SNN_OK;
}

SnnStatus snn_record_end(SnnSimulation *simulation) {
    SNN_ENTER;
    return snn_outcome(simulation, snn_require_built(simulation) && snn_synchronise(&simulation->network) &&
                                       snn_agree(&simulation->ranks, snn_sample_at_end(&simulation->monitor)));
}
