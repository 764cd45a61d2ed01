/* What the files that make recordings share. */
#pragma once

#include "runtime/ranks/ranks.h"

static inline bool snn_is_periodic(const SnnRecordingDescription *recording) {
    return recording->kind == SNN_RECORDING_SAMPLES && !recording->is_at_end;
}

/* recording.c */
size_t snn_row_bytes(const SnnSimulation *simulation, size_t index);
uint64_t snn_samples_before(const SnnRecorder *recorder, int64_t step);
/* This rank's synapses, if the recording is of a projection that is cut; or NULL. */
const SnnBuffer *snn_cut_runs_of(const SnnSimulation *simulation, const SnnRecordingDescription *recording);
/* For the present numbers of synapses. */
void snn_shape_recorders(SnnSimulation *simulation);

/* samples.c: `first` and `count` are rows of the recording's buffer on the device. */
/* Joins the samples of all ranks on the first. The rows have room for whole samples, and begin with this rank's own. */
bool snn_complete_samples(SnnSimulation *simulation, size_t index, char *rows, uint64_t count, size_t cell_bytes);
bool snn_read_samples(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count, void *rows);
/* These add rows to the recorder: from the device, or from what was exported. */
bool snn_fetch_rows(SnnSimulation *simulation, size_t index, uint64_t first, uint64_t count);
bool snn_add_constant(SnnSimulation *simulation, size_t index, size_t row_count);
