/* One table holds the options, for both the parser and the help. */
#include "runtime/cli/options.h"

#include "runtime/abi/units.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    OPTION_OUTPUT,
    OPTION_REPLACE,
    OPTION_DURATION,
    OPTION_SEED,
    OPTION_SET,
    OPTION_DATA,
    OPTION_THREADS,
    OPTION_DEVICE,
    OPTION_SCHEDULE,
    OPTION_SPLIT,
    OPTION_KNOB,
    OPTION_CHECKPOINT,
    OPTION_CHECKPOINT_EVERY,
    OPTION_RESUME,
    OPTION_TUNE,
    OPTION_TUNING,
    OPTION_QUIET,
    OPTION_VERSION,
    OPTION_HELP,
} OptionKind;

typedef struct {
    char letter;
    const char *name, *value, *help; /* `value` is NULL if it takes none */
} Option;

static const Option all_options[] = {
    [OPTION_OUTPUT] = {'o', "--output", "DIR", "where the recordings and run.json go (default: out)"},
    [OPTION_REPLACE] = {0, "--replace", NULL, "replaces earlier results, which are otherwise moved aside"},
    [OPTION_DURATION] = {0, "--duration", "TIME", "how long to simulate, with a unit: 10s, 500ms"},
    [OPTION_SEED] = {0, "--seed", "N", "replaces the model's seed"},
    [OPTION_SET] = {0, "--set", "NAME=VALUE", "sets a top-level param: gain=2, 'w=0.5 nA'"},
    [OPTION_DATA] = {0, "--data", "NAME=PATH", "reads a data array from another file"},
    [OPTION_THREADS] = {0, "--threads", "N", "how many threads the CPU backend uses"},
    [OPTION_DEVICE] = {0, "--device", "N", "which CUDA or OpenCL device to use (default: 0)"},
    [OPTION_SCHEDULE] = {0, "--schedule", "NAME", "how a GPU takes steps: resident or launched (default: what fits)"},
    [OPTION_SPLIT] = {0, "--split", "NAME", "what MPI ranks share out: neurons or batch (default: what fits)"},
    [OPTION_KNOB] = {0, "--knob", "NAME=VALUE", "sets a knob, which affects speed and no result: lanes=8"},
    [OPTION_CHECKPOINT] = {0, "--checkpoint", "FILE",
                           "saves all state there at the end, and when a signal stops the run"},
    [OPTION_CHECKPOINT_EVERY] = {0, "--checkpoint-every", "TIME", "also saves it at each multiple of this model time"},
    [OPTION_RESUME] = {0, "--resume", "FILE", "goes on from a checkpoint; --duration stays the time to reach"},
    [OPTION_TUNE] = {0, "--tune", "FILE", "times schedules, threads and knobs, saves the fastest, and runs with them"},
    [OPTION_TUNING] = {0, "--tuning", "FILE", "runs with what --tune saved"},
    [OPTION_QUIET] = {'q', "--quiet", NULL, "shows neither progress nor tables"},
    [OPTION_VERSION] = {0, "--version", NULL, "shows which snnc made this program"},
    [OPTION_HELP] = {'h', "--help", NULL, "shows this text"},
};

enum { OPTION_COUNT = sizeof all_options / sizeof *all_options };

void snn_print_help(const char *program, const char *model, double duration) {
    printf("usage: %s [OPTION]...\n\nSimulates the model '%s', by default for %.15g ms.\n\n", program, model, duration);
    for (const Option *option = all_options; option < all_options + OPTION_COUNT; option++)
        printf("  %s %s %-*s %s\n", option->letter ? (char[]){'-', option->letter, ',', '\0'} : "   ", option->name,
               22 - (int)strlen(option->name), option->value ? option->value : "", option->help);
    printf("\nExit status: 0 done, 1 the model, its data or the system failed, 2 wrong usage.\n"
           "Ctrl-C ends the run at the step that it has reached, and keeps the recordings.\n");
}

/* ---- Values ---- */

static bool parse_time(const Option *option, const char *text, double *duration, SnnConsole *console) {
    static const int time[SNN_BASE_UNITS] = {SNN_EXPONENT_SCALE};
    SnnQuantity quantity;
    char cause[256];
    if (!snn_parse_quantity(text, &quantity, cause, sizeof cause))
        return SNN_CONSOLE_FAIL(console, "%s %s: %s", option->name, text, cause);
    if (memcmp(quantity.exponents, time, sizeof time) != 0 && (quantity.has_unit || quantity.value != 0))
        return SNN_CONSOLE_FAIL(console, "%s %s: it needs a unit of time, as in 10s or 500ms", option->name, text);
    if (quantity.value < 0 || isinf(quantity.value))
        return SNN_CONSOLE_FAIL(console, "%s %s: it must be finite and not negative", option->name, text);
    *duration = fabs(quantity.value);
    return true;
}

bool snn_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number) {
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return *text != '\0' && text[strspn(text, "0123456789")] == '\0' && errno == 0 && *number >= least &&
           *number <= most;
}

static bool parse_whole(const Option *option, const char *text, uint64_t least, uint64_t most, uint64_t *number,
                        SnnConsole *console) {
    if (snn_parse_whole(text, least, most, number))
        return true;
    return SNN_CONSOLE_FAIL(console, "%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option->name,
                            least, most, text);
}

static bool parse_int(const Option *option, const char *text, uint64_t least, int *number, SnnConsole *console) {
    uint64_t wide;
    if (!parse_whole(option, text, least, INT_MAX, &wide, console))
        return false;
    *number = (int)wide;
    return true;
}

static bool add_assignment(SnnAssignments *list, SnnAssignment assignment) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, assignment.name) == 0) {
            free(list->items[i].name);
            list->items[i] = assignment;
            return true;
        }
    SnnAssignment *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (items == NULL)
        return false;
    items[list->count++] = assignment;
    list->items = items;
    return true;
}

/* There may be spaces around the name and the '='. */
static bool parse_assignment(const Option *option, const char *text, SnnAssignments *list, SnnConsole *console) {
    const char *name = text + strspn(text, " ");
    size_t name_length = strcspn(name, " =");
    const char *equals = name + name_length + strspn(name + name_length, " ");
    const char *value = *equals == '=' ? equals + 1 + strspn(equals + 1, " ") : "";
    if (name_length == 0 || *value == '\0')
        return SNN_CONSOLE_FAIL(console, "%s needs %s, not '%s'", option->name, option->value, text);
    char *copy = strdup(name);
    if (copy != NULL) {
        copy[name_length] = '\0';
        if (add_assignment(list, (SnnAssignment){copy, copy + (value - name)}))
            return true;
    }
    free(copy);
    return SNN_CONSOLE_FAIL(console, "out of memory");
}

static bool parse_knob(const Option *option, const char *text, SnnAssignments *list, SnnConsole *console) {
    if (!parse_assignment(option, text, list, console))
        return false;
    const char *value = strchr(text, '=') + 1;
    return parse_whole(option, value + strspn(value, " "), 0, UINT32_MAX, &(uint64_t){0}, console);
}

static bool apply(const Option *option, const char *value, SnnOptions *options, SnnConsole *console) {
    switch ((OptionKind)(option - all_options)) {
    case OPTION_OUTPUT: options->folder = value; break;
    case OPTION_REPLACE: options->replaces = true; break;
    case OPTION_DURATION: options->has_duration = true; return parse_time(option, value, &options->duration, console);
    case OPTION_SEED:
        options->has_seed = true;
        return parse_whole(option, value, 0, UINT64_MAX, &options->seed, console);
    case OPTION_SET: return parse_assignment(option, value, &options->parameters, console);
    case OPTION_DATA: return parse_assignment(option, value, &options->data, console);
    case OPTION_THREADS: return parse_int(option, value, 1, &options->threads, console);
    case OPTION_DEVICE: options->has_device = true; return parse_int(option, value, 0, &options->device, console);
    case OPTION_SCHEDULE: options->schedule = value; break;
    case OPTION_SPLIT: options->split = value; break;
    case OPTION_KNOB: return parse_knob(option, value, &options->knobs, console);
    case OPTION_CHECKPOINT: options->checkpoint_path = value; break;
    case OPTION_CHECKPOINT_EVERY:
        options->has_checkpoint_gap = true;
        return parse_time(option, value, &options->checkpoint_gap, console);
    case OPTION_RESUME: options->resume_path = value; break;
    case OPTION_TUNE: options->tune_path = value; break;
    case OPTION_TUNING: options->tuning_path = value; break;
    case OPTION_QUIET: options->is_quiet = true; break;
    case OPTION_VERSION: options->wants_version = true; break;
    case OPTION_HELP: options->wants_help = true; break;
    }
    return true;
}

/* ---- Words ---- */

static bool refuse_word(const char *word, SnnConsole *console) {
    if (strncmp(word, "-D", 2) == 0)
        return SNN_CONSOLE_FAIL(console, "a constant is fixed at compile time: give -D to snnc, or --set a param");
    if (word[0] == '-')
        return SNN_CONSOLE_FAIL(console, "unknown option '%s'; --help lists the options", word);
    return SNN_CONSOLE_FAIL(console, "unexpected argument '%s'; a value with a space needs quotes: --set 'w=0.5 nA'",
                            word);
}

/* For an option without a letter, getopt_long gives its kind plus this. */
enum { FIRST_LONG_CODE = 256 };

/* Takes the word that getopt_long has just read as `code`, and its value. */
static bool take_option(int code, const char *word, bool is_value_apart, SnnOptions *options, SnnConsole *console) {
    int named = code == '?' || code == ':' ? optopt : code;
    const Option *option = all_options;
    while (option < all_options + OPTION_COUNT &&
           named != (option->letter ? option->letter : FIRST_LONG_CODE + option - all_options))
        option++;
    /* getopt_long takes abbreviations, whose meaning a new option could change. */
    if (option == all_options + OPTION_COUNT || (word[1] == '-' && strcspn(word, "=") != strlen(option->name)))
        return refuse_word(word, console);
    if (code == '?')
        return SNN_CONSOLE_FAIL(console, "%s takes no value, but was written '%s'", option->name, word);
    const char *value = code == ':' || option->value == NULL ? "" : optarg + (optarg == word + 2 && *optarg == '=');
    if (option->value != NULL && (*value == '\0' || (is_value_apart && strncmp(value, "--", 2) == 0)))
        return SNN_CONSOLE_FAIL(console, "%s needs a value, %s", word, option->value);
    return apply(option, value, options, console);
}

bool snn_parse_options(int argc, char *const argv[], SnnOptions *options, SnnConsole *console) {
    *options = (SnnOptions){.folder = "out"};
    struct option known[OPTION_COUNT + 1] = {0};
    for (int kind = 0; kind < OPTION_COUNT; kind++) {
        const Option *option = &all_options[kind];
        known[kind] = (struct option){option->name + 2, option->value ? required_argument : no_argument, NULL,
                                      option->letter ? option->letter : FIRST_LONG_CODE + kind};
    }
    optind = 0; /* makes getopt_long start afresh */
    for (int at = 1, code; !options->wants_help && (code = getopt_long(argc, argv, "+:o:qh", known, NULL)) != -1;
         at = optind)
        if (!take_option(code, argv[at], optind > at + 1, options, console))
            return false;
    if (!options->wants_help && optind < argc)
        return refuse_word(argv[optind], console);
    if (options->has_checkpoint_gap && options->checkpoint_path == NULL)
        return SNN_CONSOLE_FAIL(console, "--checkpoint-every needs --checkpoint FILE, to say where");
    return options->tune_path == NULL || options->tuning_path == NULL ||
           SNN_CONSOLE_FAIL(console, "--tune finds new choices and --tuning loads saved ones; give one of them");
}

static void free_assignments(SnnAssignments *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
}

void snn_free_options(SnnOptions *options) {
    free_assignments(&options->parameters);
    free_assignments(&options->data);
    free_assignments(&options->knobs);
}
