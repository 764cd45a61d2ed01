/* The command line of a simulator. */
#pragma once

#include "runtime/cli/console.h"

typedef struct {
    char *name; /* owns the memory of both */
    const char *value;
} SnnAssignment;

/* No name comes twice: the last value given for it counts. */
typedef struct {
    SnnAssignment *items;
    size_t count;
} SnnAssignments;

typedef struct {
    const char *folder;
    bool has_duration, has_seed, has_device, has_checkpoint_gap;
    double duration, checkpoint_gap; /* in ms */
    uint64_t seed;
    int threads; /* 0 if not given */
    int device;
    const char *schedule, *tune_path, *tuning_path;    /* NULL if not given */
    const char *checkpoint_path, *resume_path, *split; /* likewise */
    SnnAssignments parameters, data, knobs;            /* a knob's value is a whole number of 32 bits */
    bool replaces, is_quiet, wants_help, wants_version;
} SnnOptions;

/* Returns false after reporting wrong usage. Either way, the options must be freed. */
bool snn_parse_options(int argc, char *const argv[], SnnOptions *options, SnnConsole *console);
void snn_free_options(SnnOptions *options);
/* Takes decimal digits and nothing else. */
bool snn_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number);
void snn_print_help(const char *program, const char *model, double duration);
