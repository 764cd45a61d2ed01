/* The part of snn.h that the command uses, over a make-believe network whose behaviour is chosen by its params.
 * In step k, neurons 0 to `burst` - 1 spike, and element i of `cells.v` is k + i / 4. */
#include "runtime/buffer.h"
#include "runtime/snn.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SPIKES, VOLTAGES, FINAL, SYNAPSES, EXTRA, MOST_RECORDINGS = 4000, STEPS_BETWEEN_CALLBACKS = 4 };
enum { BURST, EXTRAS, POPULATIONS, BROKEN, FAIL_AT, SIGNAL_AT, SIGNAL, PARAMETER_COUNT };

struct SnnSimulation {
    long long parameters[PARAMETER_COUNT];
    SnnCallbacks callbacks;
    SnnInfo info;
    const char *message;
    uint32_t lanes;
    SnnBuffer rows[MOST_RECORDINGS];
    char extra_names[MOST_RECORDINGS][16];
};

static SnnStatus fail(SnnSimulation *simulation, SnnStatus status, const char *message) {
    simulation->message = message;
    return status;
}

SnnSimulation *snn_create(void) {
    SnnSimulation *simulation = calloc(1, sizeof *simulation);
    if (simulation == NULL)
        return NULL;
    simulation->info = (SnnInfo){.model = "mock", .backend = "cpu", .version = "1.2.3", .dt = 0.1, .duration = 1};
    simulation->parameters[BURST] = simulation->parameters[POPULATIONS] = 1;
    return simulation;
}

void snn_destroy(SnnSimulation *simulation) {
    for (size_t i = 0; i < MOST_RECORDINGS; i++)
        snn_buffer_free(&simulation->rows[i]);
    free(simulation);
}

const char *snn_message(const SnnSimulation *simulation) { return simulation->message; }
SnnInfo snn_info(const SnnSimulation *simulation) { return simulation->info; }
void snn_set_callbacks(SnnSimulation *simulation, SnnCallbacks callbacks) { simulation->callbacks = callbacks; }

SnnStatus snn_set_seed(SnnSimulation *simulation, uint64_t seed) {
    simulation->info.seed = seed;
    return SNN_OK;
}

SnnStatus snn_set_threads(SnnSimulation *simulation, int threads) {
    simulation->info.threads = threads;
    return SNN_OK;
}

SnnStatus snn_set_device(SnnSimulation *simulation, int device) {
    return device == 0 ? SNN_OK : fail(simulation, SNN_ERROR_SYSTEM, "no such device");
}

SnnStatus snn_set_schedule(SnnSimulation *simulation, const char *name) {
    simulation->info.schedule = name;
    simulation->info.schedule_reason = "it was asked for";
    return SNN_OK;
}

SnnStatus snn_set_knob(SnnSimulation *simulation, const char *name, uint32_t value) {
    simulation->lanes = value;
    return strcmp(name, "lanes") == 0 ? SNN_OK : fail(simulation, SNN_ERROR_USAGE, "no such knob");
}

SnnKnobInfo snn_knob(const SnnSimulation *simulation, size_t index) {
    return index == 0 ? (SnnKnobInfo){"lanes", simulation->lanes, 2, 32} : (SnnKnobInfo){0};
}

SnnStatus snn_set_parameter(SnnSimulation *simulation, const char *name, const char *value) {
    static const char *const names[] = {"burst", "extras", "populations", "broken", "fail_at", "signal_at", "signal"};
    for (int i = 0; i < PARAMETER_COUNT; i++)
        if (strcmp(name, names[i]) == 0) {
            simulation->parameters[i] = strtoll(value, NULL, 10);
            return SNN_OK;
        }
    return fail(simulation, SNN_ERROR_USAGE, "no such param");
}

SnnStatus snn_set_data_file(SnnSimulation *simulation, const char *name, const char *path) {
    return strcmp(name, "table") == 0 && *path != '\0' ? SNN_OK : fail(simulation, SNN_ERROR_USAGE, "no such data");
}

SnnStatus snn_build(SnnSimulation *simulation) {
    if (simulation->parameters[BROKEN])
        return fail(simulation, SNN_ERROR_MODEL, "mock.snn:3: broken");
    simulation->info.population_count = (size_t)simulation->parameters[POPULATIONS];
    simulation->info.recording_count = EXTRA + (size_t)simulation->parameters[EXTRAS];
    for (int i = EXTRA; i < MOST_RECORDINGS; i++)
        snprintf(simulation->extra_names[i], sizeof simulation->extra_names[i], "extra.%d", i - EXTRA);
    simulation->callbacks.print(simulation->callbacks.context, "hello");
    return SNN_OK;
}

static void take_step(SnnSimulation *simulation) {
    int64_t step = simulation->info.step++;
    for (int i = 0; i < 2; i++)
        snn_buffer_append(&simulation->rows[VOLTAGES], &(float){(float)step + (float)i / 4}, sizeof(float));
    for (size_t i = EXTRA; i < simulation->info.recording_count; i++)
        snn_buffer_append(&simulation->rows[i], &(bool){step % 2}, 1);
    for (uint32_t id = 0; id < simulation->parameters[BURST]; id++)
        snn_buffer_append(&simulation->rows[SPIKES], &(SnnEvent){(double)(step + 1) * 0.1, id, 0}, sizeof(SnnEvent));
}

SnnStatus snn_step(SnnSimulation *simulation, int64_t steps) {
    for (int64_t done = 1; done <= steps; done++) {
        if (done == simulation->parameters[FAIL_AT])
            return fail(simulation, SNN_ERROR_MODEL, "mock.snn:7: v is NaN");
        take_step(simulation);
        if (done == simulation->parameters[SIGNAL_AT])
            raise((int)simulation->parameters[SIGNAL]);
        if (done % STEPS_BETWEEN_CALLBACKS == 0 && !simulation->callbacks.progress(simulation->callbacks.context))
            break;
    }
    return SNN_OK;
}

SnnPopulationInfo snn_population(const SnnSimulation *simulation, size_t index) {
    uint64_t spikes = (uint64_t)(simulation->info.step * simulation->parameters[BURST]);
    return (SnnPopulationInfo){index == 0 ? "cells" : simulation->extra_names[EXTRA + index], 4000, true, spikes};
}

SnnStatus snn_state_hash(SnnSimulation *simulation, uint64_t *hash) {
    *hash = (uint64_t)simulation->info.step;
    return SNN_OK;
}

SnnRecordingInfo snn_recording(const SnnSimulation *simulation, size_t index) {
    static const uint64_t shape[] = {1, 2}, ranges[] = {0, 1, 5, 6};
    const SnnRecordingInfo recordings[] = {
        {"cells.spike", "cells", "", SNN_RECORDING_EVENTS, sizeof(SnnEvent), .range_count = 2, .ranges = ranges},
        {"cells.v", "cells", "mV", SNN_RECORDING_SAMPLES, 8, SNN_FLOAT32, 2, shape, .first_step = 3, .step_gap = 1},
        {"final", "cells", "", SNN_RECORDING_SAMPLES, 8, SNN_INT64, 1, shape, .is_at_end = true},
        {"ee.synapses", "ee", "", SNN_RECORDING_SYNAPSES, .row_bytes = sizeof(SnnSynapse)},
        {simulation->extra_names[index], "cells", "", SNN_RECORDING_SAMPLES, 1, SNN_BOOL, .step_gap = 1},
    };
    return recordings[index < EXTRA ? index : EXTRA];
}

SnnStatus snn_record_end(SnnSimulation *simulation) {
    snn_buffer_append(&simulation->rows[FINAL], &simulation->info.step, sizeof(int64_t));
    snn_buffer_append(&simulation->rows[SYNAPSES], &(SnnSynapse){3, 4, 1.5}, sizeof(SnnSynapse));
    return SNN_OK;
}

SnnStatus snn_drain(SnnSimulation *simulation, size_t index, const void **rows, size_t *count) {
    *rows = simulation->rows[index].bytes;
    *count = simulation->rows[index].length / snn_recording(simulation, index).row_bytes;
    simulation->rows[index].length = 0;
    return SNN_OK;
}
