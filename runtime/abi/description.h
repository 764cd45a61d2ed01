/* The constant description of a model that snnc generates, from which the runtime builds and runs it. Arrays, scalars
 * among them, are named by their index; 0 stands for none. */
#pragma once

#include "runtime/abi/context.h"
#include "runtime/abi/sharing.h"
#include "runtime/abi/units.h"
#include "runtime/snn.h"

/* The kernels that every model has, as X(enumerator, name), in the order in which they first run. */
#define SNN_KERNELS(X)                                                                                                 \
    X(DERIVE, derive)         /* what a group computes from params and data */                                         \
    X(PRESET, preset)         /* the params of neurons that updates write, and global vars */                          \
    X(INITIALISE, initialise) /* each neuron's vars, and what it computes once */                                      \
    X(LIST, list)             /* synapses whose order matters, for the host to sort */                                 \
    X(TIMETABLE, timetable)   /* likewise */                                                                           \
    X(CHECK, check)           /* what depends on the number of a projection's synapses */                              \
    X(MEASURE, measure)       /* the range of delays */                                                                \
    X(SIZE, size)             /* the lengths of arrays, and of kernels, that depend on those */                        \
    X(POPULATE, populate)     /* each stored synapse's vars, and the past of neurons */                                \
    X(ARRANGE, arrange)       /* the rows of stored synapses, and the keys of their other orderings */                 \
    X(COUPLING, coupling)     /* how strongly `on step` deliveries pull on their neurons */                            \
    X(COUNT, count)           /* the entries of the static table */                                                    \
    X(FILL, fill)                                                                                                      \
    X(SURVEY, survey_terms) /* terms made of params that are not in the static table */                                \
    X(EXPORT, export)       /* recorded values of synapses that never change */                                        \
    X(START, start)         /* events at time 0 */                                                                     \
    X(ADVANCE, advance)     /* the steps of one epoch, for the neurons of the first phase */                           \
    X(SAMPLE, sample)       /* recordings `at end` */                                                                  \
    X(RESUME, resume)       /* what elements compute once, from what a checkpoint has restored */                      \
    X(HASH, hash)           /* the state of stored synapses */                                                         \
    X(REFRESH, refresh)     /* what elements have computed once, after a param or data has changed */                  \
    X(RECHECK, recheck)     /* likewise, the checks of the check kernel */                                             \
    X(CATCH_UP, catch_up)   /* equations of synapses that are solved only when needed */                               \
    X(INSPECT, inspect)     /* the synapses of one projection */

enum {
#define X(enumerator, name) SNN_KERNEL_##enumerator,
    SNN_KERNELS(X)
#undef X
        SNN_COMMON_KERNELS
};

/* A model's own kernels, for phases, synapses and updates, come after those. */
typedef uint32_t SnnKernel;

/* These are compiled only where SNN_LIBRARY is defined. Elsewhere they have no groups. */
static inline bool snn_is_for_library(SnnKernel kernel) {
    return kernel >= SNN_KERNEL_REFRESH && kernel < SNN_COMMON_KERNELS;
}

#ifdef SNN_LIBRARY
#define SNN_IN_LIBRARY(value) value
#else
#define SNN_IN_LIBRARY(value) 0
#endif

typedef uint32_t SnnArrayId;

typedef struct {
    SnnPool pool;
    uint32_t cell_bytes;
    uint64_t length;        /* 0 where the runtime decides */
    const uint64_t *values; /* the bits of a constant array */
    SnnArrayId count;       /* a scalar by which the length is multiplied, or 0 */
    const char *state_name; /* of an array that is part of the state */
    SnnSharing sharing;
} SnnArrayDescription;

/* What a cell of a group table stands for: itself, an array's offset, or a scalar's value. */
typedef enum { SNN_COLUMN_CONSTANT = 'c', SNN_COLUMN_OFFSET = 'o', SNN_COLUMN_SCALAR = 's' } SnnColumn;

/* The groups of a loop mostly have evenly spaced cells, which need no list. */
typedef struct {
    SnnColumn kind;
    uint64_t first, stride;
    const uint64_t *cells; /* or NULL */
} SnnColumnDescription;

static inline uint64_t snn_column_cell(const SnnColumnDescription *column, uint32_t group) {
    return column->cells ? column->cells[group] : column->first + group * column->stride;
}

/* Groups that share code. */
typedef struct {
    uint32_t group_count, column_count;
    SnnReach reach;
    const uint32_t *groups;
    const SnnColumnDescription *columns; /* the first is the number of elements */
} SnnMergedDescription;

enum { SNN_MOST_REDUCED = 2 };

typedef struct {
    const char *name;
    bool steps_neurons;
    size_t merged_count;
    const SnnMergedDescription *merged;
    /* Ranks run it in turn, each with the totals of the one before. The last one leaves these arrays complete. */
    bool is_ordered_reduction;
    SnnArrayId reduced[SNN_MOST_REDUCED];
} SnnKernelDescription;

/* The place and the message of a check or a print. In the message `{}` stands for a value, and `{{` for a brace. */
typedef struct {
    const char *place, *message;
} SnnSiteDescription;

typedef struct {
    const char *name, *unit;
    int exponents[SNN_BASE_UNITS];
    SnnType type;
    SnnArrayId value, is_set;
    bool is_required;
    uint64_t initial;
    SnnArrayId first_value, was_set; /* as at start-up, for connectivity */
    bool decides_connectivity;
} SnnParameterDescription;

typedef struct {
    const char *name, *path, *place;
    bool decides_connectivity;
} SnnDataDescription;

/* A shape array holds the size, the rank, then each axis. */
enum { SNN_SHAPE_SIZE, SNN_SHAPE_RANK, SNN_SHAPE_AXES, SNN_SHAPE_LENGTH = SNN_SHAPE_AXES + 32 };
typedef struct {
    uint32_t data;
    const char *column, *place;
    SnnArrayId values, shape;
} SnnViewDescription;

typedef struct {
    uint32_t size; /* in all instances together */
    SnnArrayId first_run;
    uint32_t first_channel, channel_count;
    int32_t spike; /* the index of its event counter, or -1 */
    SnnArrayId injections;
} SnnPopulationDescription;

/* How a rank tells its own synapses. */
typedef struct {
    SnnArrayId first, end; /* of its targets, counted from the slice's start */
    int32_t list;          /* of sparse storage; or -1 */
    bool is_cut;           /* that list has no others */
    uint32_t range_count;
    const uint64_t *ranges; /* of the slice */
} SnnTargetsDescription;

typedef struct {
    uint32_t pre, post, pre_size, post_size; /* its populations, and the sizes of their slices */
    SnnArrayId count;
    SnnArrayId inspected, pieces; /* the first is 0, or the second while the projection is inspected */
    bool is_convolution, is_rewired;
    bool has_gaps;                        /* its arrays have a cell for each pair, connected or not */
    bool is_lazy;                         /* its equations are solved only when needed */
    SnnArrayId expected;                  /* about how many synapses it will have, as a double; or 0 */
    SnnArrayId distorted_delays;          /* how many from data change by over SNN_DELAY_TOLERANCE when rounded; or 0 */
    uint32_t entries_of_synapse;          /* the fewest that each has in the static table */
    const SnnTargetsDescription *targets; /* or NULL */
} SnnProjectionDescription;

/* An array of the interface. */
typedef struct {
    const char *name, *unit;
    SnnType type;
    uint32_t group;
    SnnArrayId array;
    SnnArrayId residual; /* what rounding has left out of it, or 0 */
    uint32_t formula;    /* its number in an inspection, if it has no array */
    bool is_param, has_equation;
    bool is_per_instance;
    bool is_by_synapse; /* the synapses are one more axis */
    uint32_t rank;
    const uint64_t *shape;
} SnnVarDescription;

/* A var or input that synapses deliver to. */
typedef struct {
    const char *name;
    SnnArrayId unit;
} SnnChannelDescription;

/* One statement of one projection that delivers. Filling leaves the sum of |term| of each piece of the projection, and
 * the number of terms. */
typedef struct {
    uint32_t channel;
    SnnArrayId piece_count, magnitudes, term_count;
} SnnSenderDescription;

/* A var that synapses pull on through an input. runtime/kernel/coupling.h has the layout of the scratch array. */
typedef struct {
    uint32_t population;
    const char *var;
    SnnArrayId strengths;
} SnnCouplingDescription;

/* Pairs to sort: (pre << 32 | post, identity) of synapses, or (neuron, key) of a timetable, which has `starts` too. */
typedef struct {
    uint32_t group;
    const char *place;
    SnnArrayId count, room, unsorted, sorted, starts;
    /* Of a projection that is rewired: each synapse's first rank, negative if it was added; the identities used. */
    SnnArrayId origins, added;
} SnnListDescription;

/* Synapses in another order than by rank. A kernel writes each one's key and entry, and the host sorts the entries. */
typedef struct {
    SnnArrayId keys, entries, starts;
} SnnIndexDescription;

/* A part of the model's list of stages: the kernels that run as a simulation goes. */
typedef struct {
    uint32_t first, end;
} SnnStageRange;

typedef struct {
    const char *name;              /* NULL for a reset */
    SnnArrayId first, every, last; /* in steps; 0 if only the host calls it */
    SnnStageRange stages;
    bool restarts;    /* timetables play from their start, so the opening stages follow */
    int32_t rewiring; /* or -1 */
} SnnUpdateDescription;

/* Synapses that rewiring adds are numbered from here, so that they come after all others of their pair. */
#define SNN_FIRST_ADDED_IDENTITY (INT64_MAX / 4 * 3)

/* Each row has `room` places for the synapses that it adds. */
typedef struct {
    uint32_t list;
    SnnKernel row_kernel, birth_kernel;
    SnnArrayId removed, room, wanted_room, added_counts, added_targets;
    SnnArrayId first_identity; /* of the synapses that are being born */
    bool adds;
} SnnRewiringDescription;

typedef struct {
    const char *name, *unit;
    uint32_t group;
    SnnRecordingKind kind;
    SnnType type;
    bool is_at_end, is_per_instance;
    bool is_exported; /* it is computed once, and again only after rewiring */
    uint32_t rank, range_count;
    const uint64_t *shape, *ranges;
    int32_t list;          /* of its projection, whose length is the last axis; or -1 */
    uint32_t first_source; /* of events */
    SnnArrayId first, every, last;
    SnnArrayId buffer, mask; /* sample k of neurons goes to row k & mask */
} SnnRecordingDescription;

typedef enum {
    SNN_SAVED_VALUES,
    SNN_SAVED_RESIDUALS, /* of slow vars; 0 where a checkpoint of an earlier release lacks them */
    SNN_SAVED_STEPS,     /* at which something last happened, or -1 */
    SNN_SAVED_BIRTHS,    /* steps too; 0 where a checkpoint of an earlier release lacks them */
    SNN_SAVED_COUNTDOWN, /* steps that are left */
    /* Rings, whose `count` is the number of their rows: */
    SNN_SAVED_PAST,
    SNN_SAVED_EXACT_SUMS,
    SNN_SAVED_EVENTS,
} SnnSavedKind;

/* An array that a checkpoint holds. */
typedef struct {
    const char *what, *subject; /* its name there */
    SnnSavedKind kind;
    char cell_kind; /* as numpy has it: b, i or f */
    uint32_t group;
    SnnArrayId array;
} SnnSavedDescription;

#define SNN_DELAY_TOLERANCE 0.1

/* The shortest of some delays is kept as this minus it, since atomics only raise. */
#define SNN_NO_DELAY INT32_MAX

#define SNN_DESCRIBED(Type, name)                                                                                      \
    const Type *name##s;                                                                                               \
    size_t name##_count

typedef struct {
    const char *name, *version;
    double dt, duration;
    double dt_numerator, dt_denominator; /* whole numbers if dt is a short decimal, so that times read as decimals */
    uint64_t default_seed, fingerprint;
    bool is_double;
    uint32_t batch;
    bool has_static_table; /* some events are delivered through it */
    bool has_restarts;     /* some update has */
    bool has_frequent_updates;
    SnnStageRange step_stages, initial_stages;
    uint32_t source_count, recorded_source_count, event_counter_count;
    SnnArrayId seed, longest_delay, hash, inspection;
    SnnArrayId lag_complement;              /* of the steps until a stage needs what another rank's neurons have done */
    uint32_t instance_step;                 /* ranks split the batch at multiples of this */
    const char *unsplittable;               /* the place and the name of what keeps the model on one rank; or NULL */
    SNN_DESCRIBED(char *const, group_name); /* populations, then projections */
    SNN_DESCRIBED(SnnKernelDescription, kernel);
    SNN_DESCRIBED(SnnKernel, stage);
    SNN_DESCRIBED(SnnUpdateDescription, update);
    SNN_DESCRIBED(SnnRewiringDescription, rewiring);
    SNN_DESCRIBED(SnnIndexDescription, ordering);
    const SnnArrayDescription *array_forms; /* the distinct ones, which are few */
    const uint32_t *form_of_array;
    size_t array_count;
    SNN_DESCRIBED(SnnSavedDescription, saved_array);
    SNN_DESCRIBED(SnnSiteDescription, site);
    SNN_DESCRIBED(SnnParameterDescription, parameter);
    SNN_DESCRIBED(SnnDataDescription, file);
    SNN_DESCRIBED(SnnViewDescription, view);
    SNN_DESCRIBED(SnnPopulationDescription, population);
    SNN_DESCRIBED(SnnProjectionDescription, projection);
    SNN_DESCRIBED(SnnVarDescription, var);
    SNN_DESCRIBED(SnnChannelDescription, channel);
    SNN_DESCRIBED(SnnSenderDescription, sender);
    SNN_DESCRIBED(SnnCouplingDescription, coupling);
    SNN_DESCRIBED(SnnListDescription, list);
    SNN_DESCRIBED(SnnRecordingDescription, recording);
} SnnModelDescription;

static inline const SnnArrayDescription *snn_form(const SnnModelDescription *model, SnnArrayId array) {
    return &model->array_forms[model->form_of_array[array]];
}

extern const SnnModelDescription snn_model;
