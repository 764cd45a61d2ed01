/* Gathers the rows of recordings in host memory until they are drained. */
#include "runtime/ranks/ranks.h"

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

/* ---- Ranks: a rank's sample is zero where it has no element, so that the samples of all can be laid over each other
 * ---- */

static const SnnBuffer *cut_runs_of(const SnnSimulation *simulation, const SnnRecordingDescription *recording) {
    return recording->list < 0 ? NULL
                               : snn_cut_runs(simulation, recording->group - simulation->model->population_count);
}

/* The rows have room for whole samples, and begin with this rank's own. */
static bool complete_samples(SnnSimulation *simulation, size_t index, char *rows, uint64_t count, size_t cell_bytes) {
    const SnnRecorder *recorder = &simulation->recorders[index];
    const SnnBuffer *runs = cut_runs_of(simulation, &simulation->model->recordings[index]);
    uint64_t own_bytes = recorder->own_elements * cell_bytes, bytes = recorder->elements * cell_bytes;
    char *own = runs ? snn_allocate(simulation, count, own_bytes + !own_bytes) : NULL;
    if (runs && !own)
        return false;
    if (own) {
        memcpy(own, rows, count * own_bytes);
        memset(rows, 0, count * bytes);
    }
    for (uint64_t row = 0; own && row < count; row++) {
        for (size_t number = 0; number < runs->length / sizeof(SnnOwnRun); number++) {
            SnnOwnRun run = ((const SnnOwnRun *)runs->bytes)[number];
            memcpy(rows + row * bytes + run.in_whole * cell_bytes, own + row * own_bytes + run.in_own * cell_bytes,
                   run.count * cell_bytes);
        }
    }
    free(own);
    return snn_overlay_at_root(simulation, rows, count * bytes);
}

static bool read_samples(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count, void *rows) {
    const SnnRecordingDescription *recording = &simulation->model->recordings[index];
    const SnnRecorder *recorder = &simulation->recorders[index];
    if (!snn_download_part(simulation, recording->buffer, first * recorder->own_elements,
                           count * recorder->own_elements, rows) ||
        !complete_samples(simulation, index, rows, count, snn_type_bytes(recording->type)))
        return false;
    make_nans_alike(recording->type, rows, count * recorder->elements);
    return true;
}

/* ---- What is exported: synapses, and values of theirs that never change ---- */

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
    return is_read && complete_samples(simulation, index, (char *)synapses, 1, sizeof *synapses);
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
        if (!recorder->constant || !(is_values ? read_samples(simulation, index, 0, 1, recorder->constant)
                                               : read_synapses(simulation, index, recorder->constant)))
            return false;
    }
    return snn_release_scratch(simulation);
}

static bool add_constant(SnnSimulation *simulation, size_t index, size_t row_count) {
    if (!snn_is_root(simulation))
        return true;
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
        recorder->own_elements = recorder->elements;
        if (cut_runs_of(simulation, recording)) {
            uint64_t count = snn_count_synapses(simulation, recording->group - model->population_count);
            recorder->elements = recorder->shape[recorder->rank - 1] = count;
        }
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
        simulation->arrays[recording->buffer].length = rows * simulation->recorders[index].own_elements;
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
    SnnRecorder *recorder = &simulation->recorders[index];
    void *rows = snn_add_rows(simulation, index, count);
    bool is_done = rows && read_samples(simulation, index, first, count, rows);
    if (!snn_is_root(simulation))
        recorder->rows.length = recorder->row_count = 0;
    return is_done;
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
    if (!simulation->recorders[index].constant && !snn_has_ranks(simulation))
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
    return snn_outcome(simulation, snn_agree(simulation, is_working));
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
        return SNN_MISUSE(simulation, "there is no recording %zu", index);
    SnnRecorder *recorder = &simulation->recorders[index];
    *rows = recorder->rows.bytes;
    *count = recorder->row_count;
    recorder->rows.length = recorder->row_count = 0;
    return SNN_OK;
}
