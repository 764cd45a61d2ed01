/* Gathers the rows of recordings in host memory until they are drained. */
#include "runtime/core/simulation.h"

#include <stdlib.h>
#include <string.h>

static size_t row_bytes(const SnnSimulation *simulation, size_t index) {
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
    void *rows = snn_buffer_extend(&recorder->rows, count * row_bytes(simulation, recording));
    if (!rows) {
        snn_fail_for_memory(simulation);
        return NULL;
    }
    recorder->row_count += count;
    return rows;
}

/* The sign and payload of a NaN depend on the hardware that made it. */
static void make_nans_alike(SnnType type, void *values, uint64_t count) {
    float *floats = values;
    double *doubles = values;
    for (uint64_t index = 0; type == SNN_FLOAT32 && index < count; index++)
        floats[index] = isnan(floats[index]) ? NAN : floats[index];
    for (uint64_t index = 0; type == SNN_FLOAT64 && index < count; index++)
        doubles[index] = isnan(doubles[index]) ? NAN : doubles[index];
}

/* ---- What is exported: synapses, and values of theirs that never change ---- */

static SnnSynapse *join_synapses(SnnSimulation *simulation, const SnnRecordingDescription *recording, uint64_t count) {
    uint64_t *pairs = snn_download(simulation, simulation->model->lists[recording->list].sorted);
    int64_t *delays = snn_download(simulation, recording->buffer);
    SnnSynapse *synapses = pairs && delays ? snn_allocate(simulation, count, sizeof *synapses) : NULL;
    for (uint64_t index = 0; synapses && index < count; index++)
        synapses[index] = (SnnSynapse){.pre = (uint32_t)(pairs[2 * index] >> 32),
                                       .post = (uint32_t)pairs[2 * index],
                                       .delay = snn_time_of(simulation, delays[index])};
    free(pairs);
    free(delays);
    return synapses;
}

/* Runs a kernel that writes one sample of each chosen recording to scratch memory. */
static bool run_sampler(SnnSimulation *simulation, SnnKernel kernel) {
    snn_forget_pool(simulation, SNN_POOL_SCRATCH);
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (kernel == SNN_KERNEL_EXPORT ? recording->is_exported : !recording->is_exported && recording->is_at_end)
            simulation->arrays[recording->buffer].length = simulation->recorders[index].elements;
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
        recorder->constant = is_values ? snn_download(simulation, recording->buffer)
                                       : join_synapses(simulation, recording, recorder->elements);
        if (!recorder->constant)
            return false;
        if (is_values)
            make_nans_alike(recording->type, recorder->constant, recorder->elements);
    }
    snn_forget_pool(simulation, SNN_POOL_SCRATCH);
    return snn_place_pool(simulation, SNN_POOL_SCRATCH);
}

static bool add_constant(SnnSimulation *simulation, size_t index, size_t row_count) {
    void *rows = snn_add_rows(simulation, index, row_count);
    if (rows)
        memcpy(rows, simulation->recorders[index].constant, row_count * row_bytes(simulation, index));
    return rows != NULL;
}

/* ---- Setting up ---- */

static void shape_recorders(SnnSimulation *simulation) {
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
    }
}

bool snn_export_synapses(SnnSimulation *simulation) {
    shape_recorders(simulation);
    return export_synapses(simulation);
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

static bool is_periodic(const SnnRecordingDescription *recording) {
    return recording->kind == SNN_RECORDING_SAMPLES && !recording->is_at_end;
}

double snn_sample_bytes_per_step(const SnnSimulation *simulation) {
    double bytes = 0;
    for (size_t index = 0; index < simulation->model->recording_count; index++)
        if (is_periodic(&simulation->model->recordings[index]))
            bytes += (double)row_bytes(simulation, index) / (double)simulation->recorders[index].every;
    return bytes;
}

/* Each buffer is a ring that holds the samples of the two chunks that are under way. */
bool snn_place_samples(SnnSimulation *simulation) {
    for (size_t index = 0; index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (!recording->mask)
            continue;
        uint64_t rows = 1;
        while (rows <= (2 * simulation->chunk_steps - 1) / (uint64_t)simulation->recorders[index].every)
            rows *= 2;
        *snn_scalar(simulation, recording->mask) = rows - 1;
        simulation->arrays[recording->buffer].length = rows * simulation->recorders[index].elements;
    }
    return snn_place_pool(simulation, SNN_POOL_SAMPLES);
}

void snn_free_recorders(SnnSimulation *simulation) {
    for (size_t index = 0; simulation->recorders && index < simulation->model->recording_count; index++) {
        snn_buffer_free(&simulation->recorders[index].rows);
        free(simulation->recorders[index].constant);
    }
    free(simulation->recorders);
}

/* ---- Collecting ---- */

static bool fetch_rows(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    uint64_t elements = simulation->recorders[index].elements;
    void *rows = snn_add_rows(simulation, index, count);
    if (!rows || !snn_download_part(simulation, recording->buffer, first * elements, count * elements, rows))
        return false;
    make_nans_alike(recording->type, rows, count * elements);
    return true;
}

static uint64_t samples_before(const SnnRecorder *recorder, int64_t step) {
    int64_t last = step - 1 < recorder->last ? step - 1 : recorder->last;
    return last < recorder->first ? 0 : (uint64_t)((last - recorder->first) / recorder->every + 1);
}

/* Takes runs of rows of a recording's ring. */
typedef bool RowTaker(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count);

static bool take_recording(SnnSimulation *simulation, size_t index, const SnnChunkOrder *order, RowTaker *take) {
    const SnnRecorder *recorder = &simulation->recorders[index];
    uint64_t end = samples_before(recorder, order->first_step + order->steps);
    uint64_t mask = recorder->constant ? 0 : *snn_scalar(simulation, simulation->model->recordings[index].mask);
    for (uint64_t sample = samples_before(recorder, order->first_step), count; sample < end; sample += count) {
        uint64_t row = sample & mask;
        count = end - sample < mask + 1 - row ? end - sample : mask + 1 - row;
        if (!take(simulation, index, row, count))
            return false;
    }
    return true;
}

static bool take_samples(SnnSimulation *simulation, const SnnChunkOrder *order, RowTaker *take) {
    for (size_t index = 0; index < simulation->model->recording_count; index++)
        if (is_periodic(&simulation->model->recordings[index]) && !take_recording(simulation, index, order, take))
            return false;
    return true;
}

static bool collect_rows(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count) {
    return simulation->recorders[index].constant ? add_constant(simulation, index, count)
                                                 : fetch_rows(simulation, index, first, count);
}

bool snn_collect_samples(SnnSimulation *simulation, const SnnChunkOrder *order) {
    return take_samples(simulation, order, collect_rows);
}

static bool pack_rows(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count) {
    uint64_t start = simulation->arrays[simulation->model->recordings[index].buffer].offset;
    if (!simulation->recorders[index].constant)
        snn_add_to_packet(simulation, SNN_POOL_SAMPLES, start + first * row_bytes(simulation, index),
                          count * row_bytes(simulation, index));
    return true;
}

void snn_add_samples_to_packet(SnnSimulation *simulation, const SnnChunkOrder *order) {
    take_samples(simulation, order, pack_rows);
}

SnnStatus snn_record_end(SnnSimulation *simulation) {
    if (!snn_require_built(simulation) || !snn_settle(simulation))
        return simulation->status;
    shape_recorders(simulation);
    bool is_working = (simulation->model->rewiring_count == 0 || export_synapses(simulation)) &&
                      run_sampler(simulation, SNN_KERNEL_SAMPLE);
    for (size_t index = 0; is_working && index < simulation->model->recording_count; index++) {
        const SnnRecordingDescription *recording = &simulation->model->recordings[index];
        if (recording->kind == SNN_RECORDING_SYNAPSES)
            is_working = add_constant(simulation, index, simulation->recorders[index].elements);
        else if (recording->is_at_end)
            is_working =
                recording->is_exported ? add_constant(simulation, index, 1) : fetch_rows(simulation, index, 0, 1);
    }
    return snn_outcome(simulation, is_working);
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
    info.row_bytes = row_bytes(simulation, index);
    info.rank = recorder->rank;
    info.shape = recorder->shape;
    info.first_step = recorder->first;
    if (is_periodic(recording))
        info.first_step += (int64_t)samples_before(recorder, simulation->resumed_step) * recorder->every;
    info.step_gap = recorder->every;
    info.last_step = recorder->last;
    return info;
}

SnnStatus snn_drain(SnnSimulation *simulation, size_t index, const void **rows, size_t *count) {
    if (!snn_require_built(simulation))
        return simulation->status;
    if (index >= simulation->model->recording_count)
        return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, "there is no recording %zu", index));
    SnnRecorder *recorder = &simulation->recorders[index];
    *rows = recorder->rows.bytes;
    *count = recorder->row_count;
    recorder->rows.length = recorder->row_count = 0;
    return SNN_OK;
}
