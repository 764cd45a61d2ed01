/* Records what is taken once, by a kernel of its own: exported synapses and values, and the samples `at end`. */
#include "runtime/record/recording.h"

#include <stdlib.h>

static bool read_synapses(SnnSimulation *simulation, size_t index, SnnSynapse *synapses) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    uint64_t *pairs = snn_download(simulation, simulation->model->lists[recording->list].sorted);
    int64_t *delays = snn_download(simulation, recording->buffer);
    bool is_read = pairs && delays;
    for (uint64_t rank = 0; is_read && rank < simulation->recorders[index].own_elements; rank++)
        synapses[rank] = (SnnSynapse){.pre = (uint32_t)(pairs[2 * rank] >> 32),
                                      .post = (uint32_t)pairs[2 * rank],
                                      .delay = snn_time_of(simulation, delays[rank])};
    free(pairs);
    free(delays);
    return is_read && snn_complete_samples(simulation, index, (char *)synapses, 1, sizeof *synapses);
}

/* Runs a kernel that writes one sample of each chosen recording to scratch memory. */
static bool run_sampler(SnnSimulation *simulation, SnnKernel kernel) {
    snn_forget_scratch(simulation);
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (kernel == SNN_KERNEL_EXPORT ? recording->is_exported : !recording->is_exported && recording->is_at_end)
            simulation->arrays[recording->buffer].length = simulation->recorders[index].own_elements;
    }
    return snn_place_pool(simulation, SNN_POOL_SCRATCH) && snn_run_kernel(simulation, kernel);
}

static bool export_synapses(SnnSimulation *simulation) {
    if (!run_sampler(simulation, SNN_KERNEL_EXPORT))
        return false;
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        SnnRecorder *recorder = &simulation->recorders[index];
        if (!recording->is_exported)
            continue;
        free(recorder->constant);
        bool is_values = recording->kind == SNN_RECORDING_SAMPLES;
        recorder->constant = snn_allocate(simulation, recorder->elements,
                                          is_values ? snn_type_bytes(recording->type) : sizeof(SnnSynapse));
        if (!recorder->constant || !(is_values ? snn_read_samples(simulation, index, 0, 1, recorder->constant)
                                               : read_synapses(simulation, index, recorder->constant)))
            return false;
    }
    return snn_release_scratch(simulation);
}

bool snn_export_synapses(SnnSimulation *simulation) {
    snn_shape_recorders(simulation);
    return export_synapses(simulation);
}

SnnStatus snn_record_end(SnnSimulation *simulation) {
    SNN_ENTER;
    if (!snn_require_built(simulation) || !snn_settle(simulation))
        return simulation->status;
    snn_shape_recorders(simulation);
    bool is_working = (simulation->model->rewiring_count == 0 || export_synapses(simulation)) &&
                      run_sampler(simulation, SNN_KERNEL_SAMPLE);
    for (size_t index = 0; is_working && index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (recording->kind == SNN_RECORDING_SYNAPSES)
            is_working = snn_add_constant(simulation, index, simulation->recorders[index].elements);
        else if (recording->is_at_end)
            is_working = recording->is_exported ? snn_add_constant(simulation, index, 1)
                                                : snn_fetch_rows(simulation, index, 0, 1);
    }
    return snn_outcome(simulation, snn_agree(simulation, is_working));
}
