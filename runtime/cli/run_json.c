/* What run.json holds. It is written when the run starts, to claim the files, for each checkpoint, and when
 * the run stops. */
#include "runtime/cli/json.h"
#include "runtime/cli/run.h"

#include <inttypes.h>

/* Raised when a field goes or changes its meaning, but not when one is added. */
enum { FORMAT_VERSION = 1 };

static const char *const state_names[] = {[SNN_RUN_RUNNING] = "running",
                                          [SNN_RUN_FINISHED] = "finished",
                                          [SNN_RUN_INTERRUPTED] = "interrupted",
                                          [SNN_RUN_FAILED] = "failed"};
static const char *const kind_names[] = {
    [SNN_RECORDING_EVENTS] = "events", [SNN_RECORDING_SAMPLES] = "samples", [SNN_RECORDING_SYNAPSES] = "synapses"};

static void write_outcome(SnnJson *json, const SnnRun *run, const SnnInfo *info) {
    snn_json_format(snn_json_key(json, "complete"), "%s", run->state == SNN_RUN_FINISHED ? "true" : "false");
    snn_json_string(snn_json_key(json, "status"), state_names[run->state]);
    snn_json_format(snn_json_key(json, "seed"), "%" PRIu64, info->seed);
    snn_json_format(snn_json_key(json, "batch"), "%" PRIu32, info->batch);
    snn_json_number(snn_json_key(json, "dt_ms"), info->dt);
    snn_json_format(snn_json_key(json, "steps"), "%" PRId64, info->step);
    snn_json_format(snn_json_key(json, "resumed_step"), "%" PRId64, info->resumed_step);
    snn_json_format(snn_json_key(json, "requested_steps"), "%" PRId64, run->steps);
    if (run->has_state_hash)
        snn_json_format(snn_json_key(json, "state_hash"), "\"%016" PRIx64 "\"", run->state_hash);
    else
        snn_json_string(snn_json_key(json, "state_hash"), NULL);
}

static void write_checksums(SnnJson *json, const SnnRun *run) {
    snn_json_string(snn_json_key(json, "resumed_checksum"), run->resumed.text[0] != '\0' ? run->resumed.text : NULL);
    snn_json_format(snn_json_key(json, "saved_checksums"), "[");
    if (run->saved_before.text[0] != '\0')
        snn_json_format(json, "\"%s\", ", run->saved_before.text);
    if (run->last_saved.text[0] != '\0')
        snn_json_string(json, run->last_saved.text);
    snn_json_format(json, "]");
}

static void write_inputs(SnnJson *json, const SnnRun *run) {
    const SnnInput *inputs = (const SnnInput *)run->inputs.bytes;
    size_t i = 0;
    snn_json_open(json);
    snn_json_open(snn_json_key(json, "data"));
    for (; i < snn_input_count(run) && inputs[i].data != NULL; i++)
        snn_json_string(snn_json_key(json, inputs[i].data), inputs[i].path.bytes);
    snn_json_close(json);
    for (; i < snn_input_count(run); i++)
        snn_json_string(snn_json_key(json, inputs[i].kind), inputs[i].path.bytes);
    snn_json_close(json);
}

static void write_knobs(SnnJson *json, const SnnSimulation *simulation) {
    snn_json_open(json);
    SnnKnobInfo knob;
    for (size_t i = 0; (knob = snn_knob(simulation, i)).name != NULL; i++)
        if (knob.value != 0)
            snn_json_format(snn_json_key(json, knob.name), "%" PRIu32, knob.value);
    snn_json_close(json);
}

static void write_costs(SnnJson *json, const SnnRun *run, const SnnInfo *info) {
    snn_json_string(snn_json_key(json, "device"), info->device);
    snn_json_format(snn_json_key(json, "threads"), "%d", info->threads);
    snn_json_format(snn_json_key(json, "ranks"), "%" PRIu32, run->ranks);
    snn_json_string(snn_json_key(json, "schedule"), info->schedule);
    snn_json_string(snn_json_key(json, "schedule_reason"), info->schedule_reason);
    write_knobs(snn_json_key(json, "knobs"), run->simulation);
    snn_json_format(snn_json_key(json, "synapses"), "%" PRIu64, info->synapses);
    snn_json_format(snn_json_key(json, "memory_bytes"), "%" PRIu64, info->memory);
    snn_json_format(snn_json_key(json, "startup_seconds"), "%.9f", info->startup_seconds);
    snn_json_format(snn_json_key(json, "construct_seconds"), "%.9f", info->construct_seconds);
    snn_json_format(snn_json_key(json, "simulate_seconds"), "%.9f", run->simulate_seconds);
}

static void write_assignments(SnnJson *json, const SnnAssignments *list) {
    snn_json_open(json);
    for (size_t i = 0; i < list->count; i++)
        snn_json_string(snn_json_key(json, list->items[i].name), list->items[i].value);
    snn_json_close(json);
}

static void write_populations(SnnJson *json, const SnnRun *run, const SnnInfo *info) {
    snn_json_open(json);
    for (size_t i = 0; i < info->population_count; i++) {
        SnnPopulationInfo population = snn_population(run->simulation, i);
        snn_json_format(snn_json_key(json, population.name), "{\"size\": %" PRIu64 ", \"spikes\": %" PRIu64 "}",
                        population.size, population.spikes);
    }
    snn_json_close(json);
}

static void write_ranges(SnnJson *json, const SnnRecordingInfo *recording) {
    snn_json_format(json, "[");
    for (size_t i = 0; i < recording->range_count; i++)
        snn_json_format(json, "%s[%" PRIu64 ", %" PRIu64 "]", i > 0 ? ", " : "", recording->ranges[2 * i],
                        recording->ranges[2 * i + 1]);
    snn_json_format(json, "]");
}

/* 15 digits give back the decimals that were meant: 3 steps of 0.1 ms are 0.3 ms. */
static void write_times(SnnJson *json, const SnnNpyFile *file, const SnnInfo *info) {
    const SnnRecordingInfo *recording = &file->recording;
    int64_t first = recording->is_at_end ? info->step : recording->first_step;
    int64_t gap = recording->is_at_end ? 0 : recording->step_gap;
    snn_json_format(json, "{\"start\": %.15g, \"interval\": %.15g, \"count\": %" PRIu64 "}", (double)first * info->dt,
                    (double)gap * info->dt, file->written_rows);
}

/* The time in which events were looked for, which a rate is divided by. */
static void write_window(SnnJson *json, const SnnRecordingInfo *recording, const SnnInfo *info) {
    int64_t last = recording->last_step < info->step ? recording->last_step : info->step;
    int64_t first = recording->first_step > info->resumed_step ? recording->first_step : info->resumed_step;
    first = first < last ? first : last;
    snn_json_format(json, "[%.15g, %.15g]", (double)first * info->dt, (double)last * info->dt);
}

static void write_recording(SnnJson *json, const SnnNpyFile *file, const SnnInfo *info) {
    const SnnRecordingInfo *recording = &file->recording;
    snn_json_open(json);
    snn_json_string(snn_json_key(json, "file"), file->name.bytes);
    snn_json_string(snn_json_key(json, "kind"), kind_names[recording->kind]);
    snn_json_string(snn_json_key(json, "group"), recording->group);
    snn_json_string(snn_json_key(json, "unit"), recording->unit);
    snn_json_format(snn_json_key(json, "rows"), "%" PRIu64, file->written_rows);
    write_ranges(snn_json_key(json, "ids"), recording);
    if (recording->kind == SNN_RECORDING_EVENTS)
        write_window(snn_json_key(json, "window_ms"), recording, info);
    if (recording->kind == SNN_RECORDING_SAMPLES) {
        write_times(snn_json_key(json, "times_ms"), file, info);
        snn_json_format(snn_json_key(json, "per_instance"), "%s", recording->is_per_instance ? "true" : "false");
    }
    snn_json_close(json);
}

static void write_run(SnnJson *json, const SnnRun *run) {
    SnnInfo info = snn_info(run->simulation);
    snn_json_open(json);
    snn_json_format(snn_json_key(json, "format_version"), "%d", FORMAT_VERSION);
    snn_json_string(snn_json_key(json, "snnc_version"), info.version);
    snn_json_string(snn_json_key(json, "model"), info.model);
    snn_json_string(snn_json_key(json, "backend"), info.backend);
    write_outcome(json, run, &info);
    write_checksums(json, run);
    write_costs(json, run, &info);
    write_assignments(snn_json_key(json, "set"), &run->options.parameters);
    write_assignments(snn_json_key(json, "data"), &run->options.data);
    write_inputs(snn_json_key(json, "files_read"), run);
    write_populations(snn_json_key(json, "populations"), run, &info);
    snn_json_open(snn_json_key(json, "recordings"));
    for (size_t i = 0; i < run->file_count; i++)
        write_recording(snn_json_key(json, run->files[i].recording.name), &run->files[i], &info);
    snn_json_close(json);
    snn_json_close(json);
    snn_json_format(json, "\n");
}

bool snn_write_run_json(SnnRun *run) {
    SnnJson json = {0};
    write_run(&json, run);
    bool is_written = json.lacks_memory
                          ? SNN_CONSOLE_FAIL(&run->console, "out of memory")
                          : snn_replace_file(run->folder.descriptor, "run.json", json.text.bytes, json.text.length) ||
                                snn_file_failure(&run->folder, "write", "run.json");
    snn_buffer_free(&json.text);
    return is_written;
}
