/* Configures and builds the simulation, then takes all steps in one call and streams the recordings to disk from its
 * progress callback. A function that returns false has reported why, and has marked the run as failed. */
#include "runtime/command/run.h"

#include "runtime/command/signals.h"
#include "runtime/portable/maths.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2, EXIT_SIGNAL_BASE = 128 };

/* A model may have thousands of recordings, which share the memory for buffers and take turns with a descriptor. */
enum { MOST_OPEN_FILES = 32, LARGEST_BUFFER = 1 << 18, ALL_BUFFERS = 1 << 26 };

static const double seconds_between_flushes = 2;

/* The first failure decides the exit status. */
static bool fail(SnnRun *run, int exit_status) {
    if (run->state != SNN_RUN_FAILED)
        run->exit_status = exit_status;
    run->state = SNN_RUN_FAILED;
    return false;
}

/* For the calls that report their own failure. */
static bool require(SnnRun *run, bool has_succeeded) { return has_succeeded || fail(run, EXIT_FAILURE); }

static bool check(SnnRun *run, SnnStatus status) {
    if (status == SNN_OK)
        return true;
    snn_console_error(&run->console, "%s", snn_message(run->simulation));
    return fail(run, status == SNN_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE);
}

/* ---- Recordings ---- */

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
        file->buffer_bytes = count > ALL_BUFFERS / LARGEST_BUFFER ? ALL_BUFFERS / count : LARGEST_BUFFER;
    }
    return true;
}

/* In this order, run.json lists every file of ours wherever the process is killed. */
static bool replace_earlier_run(SnnRun *run) {
    if (!plan_files(run) || !snn_remove_earlier_files(&run->folder) || !snn_write_run_json(run))
        return false;
    for (size_t i = 0; i < run->file_count; i++)
        if (!snn_create_npy_file(&run->files[i]))
            return false;
    return true;
}

/* Stops at the first failure: on a full disk, the other files would only repeat it. */
static bool drain(SnnRun *run, bool flushes) {
    for (size_t i = 0; i < run->file_count; i++) {
        const void *rows;
        size_t count;
        SnnNpyFile *file = &run->files[i];
        if (!check(run, snn_drain(run->simulation, i, &rows, &count)) ||
            !require(run, snn_add_npy_rows(file, rows, count) && (!flushes || snn_flush_npy_file(file))))
            return false;
    }
    return true;
}

static bool close_files(SnnRun *run) {
    for (size_t i = 0; i < run->file_count; i++)
        if (!require(run, snn_close_npy_file(&run->files[i])))
            return false;
    return true;
}

/* ---- Callbacks ---- */

static void on_print(void *context, const char *line) { snn_console_print(&((SnnRun *)context)->console, line); }

static void on_warning(void *context, const char *message) {
    snn_console_warning(&((SnnRun *)context)->console, "%s", message);
}

static bool on_progress(void *context) {
    SnnRun *run = context;
    double now = snn_console_clock();
    bool flushes = now - run->last_flush >= seconds_between_flushes;
    if (run->state == SNN_RUN_FAILED || !drain(run, flushes))
        return false;
    if (flushes) {
        (void)fflush(stdout);
        run->last_flush = snn_console_clock();
    }
    SnnInfo info = snn_info(run->simulation);
    snn_show_progress(&run->console, info.step, run->steps, info.dt, now);
    return snn_stop_signal() == 0;
}

/* ---- Stages ---- */

static bool count_steps(SnnRun *run) {
    SnnInfo info = snn_info(run->simulation);
    double duration = run->options.has_duration ? run->options.duration : info.duration;
    if (!(duration / info.dt < 0x1p62)) {
        snn_console_error(&run->console, "a duration of %g ms has too many steps of %g ms to count", duration, info.dt);
        return fail(run, run->options.has_duration ? EXIT_USAGE : EXIT_FAILURE);
    }
    run->steps = snn_steps(duration, info.dt);
    double reached = (double)run->steps * info.dt;
    if (run->options.has_duration && fabs(reached - duration) > 1e-12 * duration)
        snn_console_warning(&run->console,
                            "--duration %.15g ms is not a whole number of steps of %.15g ms; running %.15g ms",
                            duration, info.dt, reached);
    return true;
}

static bool configure(SnnRun *run) {
    const SnnOptions *options = &run->options;
    SnnSimulation *simulation = run->simulation;
    snn_set_callbacks(simulation, (SnnCallbacks){run, on_print, on_warning, on_progress});
    if ((options->has_seed && !check(run, snn_set_seed(simulation, options->seed))) ||
        (options->threads > 0 && !check(run, snn_set_threads(simulation, options->threads))) ||
        (options->has_device && !check(run, snn_set_device(simulation, options->device))) ||
        (options->schedule != NULL && !check(run, snn_set_schedule(simulation, options->schedule))))
        return false;
    const SnnAssignment *parameters = options->parameters.items, *data = options->data.items;
    for (size_t i = 0; i < options->parameters.count; i++)
        if (!check(run, snn_set_parameter(simulation, parameters[i].name, parameters[i].value)))
            return false;
    for (size_t i = 0; i < options->data.count; i++)
        if (!check(run, snn_set_data_file(simulation, data[i].name, data[i].value)))
            return false;
    const SnnAssignment *knobs = options->knobs.items;
    for (size_t i = 0; i < options->knobs.count; i++)
        if (!check(run, snn_set_knob(simulation, knobs[i].name, (uint32_t)strtoul(knobs[i].value, NULL, 10))))
            return false;
    return count_steps(run);
}

static void simulate(SnnRun *run) {
    double started = run->last_flush = snn_console_clock();
    if (!run->options.is_quiet)
        snn_start_progress(&run->console, started);
    check(run, snn_step(run->simulation, run->steps));
    drain(run, true);
    run->simulate_seconds = snn_console_clock() - started;
    snn_clear_progress(&run->console);
}

static void conclude(SnnRun *run) {
    run->has_state_hash = run->state != SNN_RUN_FAILED && check(run, snn_record_end(run->simulation)) &&
                          drain(run, true) && close_files(run) &&
                          check(run, snn_state_hash(run->simulation, &run->state_hash));
    SnnInfo info = snn_info(run->simulation);
    if (run->state != SNN_RUN_FAILED)
        run->state = info.step == run->steps ? SNN_RUN_FINISHED : SNN_RUN_INTERRUPTED;
    if (!require(run, snn_write_run_json(run)) || run->state == SNN_RUN_FAILED)
        return;
    if (run->state == SNN_RUN_INTERRUPTED)
        snn_console_warning(&run->console, "interrupted at %.15g ms, after %" PRId64 " of %" PRId64 " steps",
                            (double)info.step * info.dt, info.step, run->steps);
    if (snn_stop_signal() != 0)
        run->exit_status = EXIT_SIGNAL_BASE + snn_stop_signal();
    if (!run->options.is_quiet)
        snn_print_summary(run);
}

/* Until the build has succeeded nothing is written, so a signal may simply end the process. */
static void run_in_folder(SnnRun *run) {
    if (require(run, snn_open_folder(&run->folder, run->options.folder, &run->console)) &&
        check(run, snn_build(run->simulation))) {
        snn_catch_stop_signals();
        if (require(run, replace_earlier_run(run))) {
            simulate(run);
            conclude(run);
        }
    }
    for (size_t i = 0; i < run->file_count; i++)
        snn_free_npy_file(&run->files[i]);
    free(run->files);
    snn_close_folder(&run->folder);
}

static void obey_options(SnnRun *run, const char *program) {
    run->simulation = snn_create();
    if (run->simulation == NULL) {
        require(run, SNN_CONSOLE_FAIL(&run->console, "out of memory"));
        return;
    }
    SnnInfo info = snn_info(run->simulation);
    if (run->options.wants_help)
        snn_print_help(program, info.model, info.duration);
    else if (run->options.wants_version)
        printf("%s for %s, made by snnc %s\n", info.model, info.backend, info.version);
    else if (configure(run))
        run_in_folder(run);
    snn_destroy(run->simulation);
}

/* A reader that has had enough, such as `head`, is no failure. */
static void flush_output(SnnRun *run) {
    struct stat status;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !(fstat(fileno(stdout), &status) == 0 && S_ISFIFO(status.st_mode)))
        require(run, SNN_CONSOLE_FAIL(&run->console, "cannot write to standard output; some of it is lost"));
}

int snn_run_command(int argc, char *const argv[]) {
    SnnRun run = {.state = SNN_RUN_RUNNING};
    snn_ignore_write_signals();
    if (snn_parse_options(argc, argv, &run.options, &run.console))
        obey_options(&run, argc > 0 ? argv[0] : "sim");
    else
        fail(&run, EXIT_USAGE);
    snn_free_options(&run.options);
    flush_output(&run);
    return run.exit_status;
}
