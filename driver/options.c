#include "driver/options.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const backend_names[BACKEND_COUNT] = {"cpu", "cuda", "opencl"};

const char usage[] =
    "usage: snnc run MODEL.snn [--backend NAME] [--plot] [-D NAME=VALUE]... [SIMULATOR'S OPTION]...\n"
    "       snnc MODEL.snn [-o FOLDER] [-D NAME=VALUE]... [--backend NAME]...\n"
    "       snnc build MODEL.snn [--backend NAME] [--library] [--device N] [-D NAME=VALUE]...\n"
    "       snnc check MODEL.snn [-D NAME=VALUE]...\n"
    "       snnc explain MODEL.snn [-D NAME=VALUE]...\n"
    "\n"
    "Compiles a spiking neural network. With no command, it writes the sources of a simulator for `make -C FOLDER`.\n"
    "\n"
    "  run                builds the simulator in a cache and runs it, on CUDA if that works and else on the CPU\n"
    "  build              only builds it, and prints its path\n"
    "  check              only reports errors and warnings\n"
    "  explain            shows merged groups, integrators, storage, thread ranges and memory\n"
    "  -o FOLDER          where the sources go (default: gen), or with run the recordings (default: out)\n"
    "  -D NAME=VALUE      overrides a top-level const\n"
    "  --backend NAME     cpu, cuda or opencl; by default the sources are for all\n"
    "  --plot             draws the run into FOLDER/run.png\n"
    "  --replace          with run, replaces earlier results, which are otherwise moved aside\n"
    "  --library          builds the shared library, not the program\n"
    "  -h, --help         shows this\n"
    "  --version          shows the version\n"
    "\n"
    "The simulator's options include --duration 10s, --seed N, --set 'w=0.5 nA', --data NAME=PATH, --threads N,\n"
    "--device N and --quiet; `snnc run MODEL.snn --help` lists them all.\n";

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("snnc: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

typedef struct {
    Arena *arena;
    Options *options;
    char **next, **end;
    bool wants_help, wants_version, has_threads;
} Reader;

static bool set_folder(Reader *reader, const char *value) {
    reader->options->folder = value;
    return true;
}

static bool add_define(Reader *reader, const char *value) {
    LIST_PUSH(reader->arena, &reader->options->defines, value);
    return (strchr(value, '=') && *value != '=') || complain("-D wants NAME=VALUE, not '%s'", value);
}

static bool add_backend(Reader *reader, const char *value) {
    Options *options = reader->options;
    for (Backend backend = 0; backend < BACKEND_COUNT; backend++) {
        if (strcmp(value, backend_names[backend]) != 0)
            continue;
        if (is_building(options) && options->backend != BACKEND_BEST && options->backend != backend)
            return complain("--backend names both %s and %s; give one", backend_names[options->backend], value);
        options->backend = backend;
        return options->backends[backend] = true;
    }
    return complain("there is no backend '%s'; there are cpu, cuda and opencl", value);
}

static bool set_device(Reader *reader, const char *value) {
    char *end;
    long device = strtol(value, &end, 10);
    reader->options->device = (int)device;
    return (!*end && device >= 0 && device <= INT_MAX) || complain("--device wants a number from 0, not '%s'", value);
}

static bool note_threads(Reader *reader, const char *value) {
    (void)value;
    return reader->has_threads = true;
}

enum {
    FOR_RUN = 1 << ACTION_RUN,
    FOR_BUILD = 1 << ACTION_BUILD,
    FOR_ALL = ~0,
};

static const struct {
    const char *name;
    bool (*apply)(Reader *, const char *);
    int actions;
    bool is_for_simulator_too;
} valued_options[] = {
    {"-o", set_folder, ~FOR_BUILD, true},
    {"--output", set_folder, ~FOR_BUILD, true},
    {"-D", add_define, FOR_ALL, false},
    {"--backend", add_backend, FOR_ALL, false},
    {"--device", set_device, FOR_RUN | FOR_BUILD, true},
    {"--threads", note_threads, FOR_RUN, true},
};

static void pass_on(Reader *reader, const char *word) {
    LIST_PUSH(reader->arena, &reader->options->for_simulator, word);
}

/* The simulator judges its own options. All but a few take a value. */
static bool pass_option_on(Reader *reader, const char *argument) {
    bool is_quiet = strcmp(argument, "-q") == 0 || strcmp(argument, "--quiet") == 0;
    bool replaces = strcmp(argument, "--replace") == 0;
    reader->options->is_quiet |= is_quiet;
    reader->options->replaces |= replaces;
    pass_on(reader, argument);
    if (!is_quiet && !replaces && !strchr(argument, '=') && reader->next < reader->end &&
        strncmp(*reader->next, "--", 2) != 0)
        pass_on(reader, *reader->next++);
    return true;
}

/* The value may follow a short name directly, and a long one after `=`. */
static bool read_option(Reader *reader, const char *argument) {
    for (size_t i = 0; i < COUNT_OF(valued_options); i++) {
        const char *name = valued_options[i].name;
        size_t length = strlen(name);
        bool is_long = length > 2;
        if (!(valued_options[i].actions & 1 << reader->options->action) || strncmp(argument, name, length) != 0 ||
            (is_long && argument[length] && argument[length] != '='))
            continue;
        const char *value = argument[length]             ? argument + length + is_long
                            : reader->next < reader->end ? *reader->next++
                                                         : "";
        if (valued_options[i].is_for_simulator_too) {
            pass_on(reader, name);
            pass_on(reader, value);
        }
        return *value ? valued_options[i].apply(reader, value) : complain("%s needs a value", name);
    }
    return reader->options->action == ACTION_RUN ? pass_option_on(reader, argument)
                                                 : complain("there is no option '%s'; see snnc --help", argument);
}

static bool read_argument(Reader *reader, const char *argument) {
    Options *options = reader->options;
    if (strcmp(argument, "-h") == 0 || strcmp(argument, "--help") == 0)
        reader->wants_help = true;
    else if (strcmp(argument, "--version") == 0)
        reader->wants_version = true;
    else if (options->action == ACTION_RUN && strcmp(argument, "--plot") == 0)
        options->wants_plot = true;
    else if (options->action == ACTION_BUILD && strcmp(argument, "--library") == 0)
        options->wants_library = true;
    else if (argument[0] == '-' && argument[1])
        return read_option(reader, argument);
    else if (options->model)
        return complain("'%s' and '%s' were both given, but snnc takes one model%s", options->model, argument,
                        options->action == ACTION_RUN ? "; a value with a space needs quotes: --set 'w=0.5 nA'" : "");
    else
        options->model = argument;
    return true;
}

static Action find_action(const char *word) {
    static const char *const names[] = {
        [ACTION_RUN] = "run", [ACTION_BUILD] = "build", [ACTION_CHECK] = "check", [ACTION_EXPLAIN] = "explain"};
    for (Action action = ACTION_RUN; action <= ACTION_EXPLAIN; action++)
        if (strcmp(word, names[action]) == 0)
            return action;
    return ACTION_GENERATE;
}

/* Threads are the CPU's, and the help of a run that names its model is the simulator's. */
static void settle_options(Reader *reader) {
    Options *options = reader->options;
    bool asks_simulator = reader->wants_help && options->action == ACTION_RUN && options->model;
    if (options->backend == BACKEND_BEST && (reader->has_threads || asks_simulator)) {
        options->backend = BACKEND_CPU;
        options->backends[BACKEND_CPU] = true;
    }
    if (options->backend == BACKEND_BEST)
        memset(options->backends, true, sizeof options->backends);
    if (asks_simulator) {
        pass_on(reader, "--help");
        options->is_quiet = true;
        options->wants_plot = false;
    } else if (reader->wants_help || reader->wants_version) {
        options->action = reader->wants_help ? ACTION_HELP : ACTION_VERSION;
    }
}

bool parse_options(Arena *arena, int count, char **arguments, Options *options) {
    Action action = find_action(count > 1 ? arguments[1] : "");
    *options = (Options){.action = action, .folder = action == ACTION_RUN ? "out" : "gen", .backend = BACKEND_BEST};
    Reader reader = {.arena = arena,
                     .options = options,
                     .next = arguments + 1 + (action != ACTION_GENERATE),
                     .end = arguments + count};
    while (reader.next < reader.end)
        if (!read_argument(&reader, *reader.next++))
            return false;
    settle_options(&reader);
    return options->model || options->action == ACTION_HELP || options->action == ACTION_VERSION ||
           complain("no model was given; see snnc --help");
}
