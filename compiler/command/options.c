/* Reads the command line of snnc. */
#include "compiler/command/options.h"

#include <stdio.h>
#include <string.h>

const char *const backend_names[BACKEND_COUNT] = {"cpu", "cuda", "opencl"};

const char usage[] = "usage: snnc MODEL.snn [-o FOLDER] [-D NAME=VALUE]... [--backend cpu|cuda|opencl]...\n"
                     "       snnc check MODEL.snn [-D NAME=VALUE]...\n"
                     "       snnc explain MODEL.snn [-D NAME=VALUE]...\n"
                     "\n"
                     "Compiles a spiking neural network into the sources of a simulator; `make -C FOLDER` builds it.\n"
                     "\n"
                     "  check              only reports errors and warnings\n"
                     "  explain            shows merged groups, integrators, storage, thread ranges and memory\n"
                     "  -o FOLDER          where the sources go (default: gen)\n"
                     "  -D NAME=VALUE      overrides a top-level const\n"
                     "  --backend NAME     writes only the sources of the backends named (default: all)\n"
                     "  -h, --help         shows this\n"
                     "  --version          shows the version\n";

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
    for (Backend backend = 0; backend < BACKEND_COUNT; backend++)
        if (strcmp(value, backend_names[backend]) == 0)
            return reader->options->backends[backend] = true;
    return complain("there is no backend '%s'; there are cpu, cuda and opencl", value);
}

/* The value may follow a short name directly, and a long one after `=`. */
static bool read_option(Reader *reader, const char *argument) {
    static const struct {
        const char *name;
        bool (*apply)(Reader *, const char *);
    } options[] = {{"-o", set_folder}, {"--output", set_folder}, {"-D", add_define}, {"--backend", add_backend}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        size_t length = strlen(options[i].name);
        bool is_long = length > 2;
        if (strncmp(argument, options[i].name, length) != 0 || (is_long && argument[length] && argument[length] != '='))
            continue;
        const char *value = argument[length]             ? argument + length + is_long
                            : reader->next < reader->end ? *reader->next++
                                                         : "";
        return *value ? options[i].apply(reader, value) : complain("%s needs a value", options[i].name);
    }
    return complain("there is no option '%s'; see snnc --help", argument);
}

static bool read_argument(Reader *reader, const char *argument) {
    Options *options = reader->options;
    if (strcmp(argument, "-h") == 0 || strcmp(argument, "--help") == 0)
        options->action = ACTION_HELP;
    else if (strcmp(argument, "--version") == 0)
        options->action = ACTION_VERSION;
    else if (argument[0] == '-')
        return read_option(reader, argument);
    else if (options->model)
        return complain("'%s' and '%s' were both given, but snnc takes one model", options->model, argument);
    else
        options->model = argument;
    return true;
}

bool parse_options(Arena *arena, int count, char **arguments, Options *options) {
    *options = (Options){.folder = "gen"};
    Reader reader = {arena, options, arguments + 1, arguments + count};
    const char *first = count > 1 ? arguments[1] : "";
    if (strcmp(first, "run") == 0)
        return complain("`snnc run` is not supported yet; use snnc MODEL.snn -o gen && make -C gen && gen/sim-cpu");
    options->action = strcmp(first, "check") == 0     ? ACTION_CHECK
                      : strcmp(first, "explain") == 0 ? ACTION_EXPLAIN
                                                      : ACTION_GENERATE;
    reader.next += options->action != ACTION_GENERATE;
    while (reader.next < reader.end)
        if (!read_argument(&reader, *reader.next++))
            return false;
    if (!memchr(options->backends, true, sizeof options->backends))
        memset(options->backends, true, sizeof options->backends);
    return options->model || options->action == ACTION_HELP || options->action == ACTION_VERSION ||
           complain("no model was given; see snnc --help");
}
