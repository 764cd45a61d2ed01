/* The constant description of a model that snnc generates, from which the runtime builds and runs it. Arrays, scalars
 * among them, are named by their index; 0 stands for none. */
#pragma once

#include "runtime/portable/context.h"
#include "runtime/snn.h"
#include "runtime/units.h"

/* X(enumerator, name), in the order in which they first run. */
#define SNN_KERNELS(X)                                                                                                 \
    X(DERIVE, derive)         /* what a group computes from params and data */                                         \
    X(INITIALISE, initialise) /* each neuron's vars, and what it computes once */                                      \
    X(LIST, list)             /* what the host must sort: timetables, and synapses whose order matters */              \
    X(CHECK, check)           /* what depends on the number of a projection's synapses */                              \
    X(COUNT, count)           /* the entries of the wiring */                                                          \
    X(FILL, fill)                                                                                                      \
    X(EXPORT, export)   /* recorded values of synapses */                                                              \
    X(START, start)     /* events at time 0 */                                                                         \
    X(ADVANCE, advance) /* the steps of one round */                                                                   \
    X(SAMPLE, sample)   /* recordings `at end` */

typedef enum {
#define X(enumerator, name) SNN_KERNEL_##enumerator,
    SNN_KERNELS(X)
#undef X
        SNN_KERNEL_TOTAL
} SnnKernel;

typedef uint32_t SnnArrayId;

typedef struct {
    SnnPool pool;
    uint32_t cell_bytes;
    uint64_t length;        /* 0 where the runtime decides */
    const uint64_t *values; /* the bits of a constant array */
    const char *state_name; /* of an array that is part of the state */
} SnnArrayDescription;

/* What a cell of a group table stands for: itself, an array's offset, or a scalar's value. */
typedef enum { SNN_COLUMN_CONSTANT = 'c', SNN_COLUMN_OFFSET = 'o', SNN_COLUMN_SCALAR = 's' } SnnColumn;

/* Groups that share code. */
typedef struct {
    uint32_t group_count, column_count;
    const char *columns; /* an SnnColumn each; the first is the number of elements */
    const uint32_t *groups;
    const uint64_t *cells;
} SnnMergedDescription;

typedef struct {
    size_t merged_count;
    const SnnMergedDescription *merged;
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
} SnnParameterDescription;

typedef struct {
    const char *name, *path, *place;
} SnnDataDescription;

/* A shape array holds the size, the rank, then each axis. */
enum { SNN_SHAPE_SIZE, SNN_SHAPE_RANK, SNN_SHAPE_AXES };
typedef struct {
    uint32_t data;
    const char *column, *place;
    SnnArrayId values, shape;
} SnnViewDescription;

typedef struct {
    uint32_t size;
    SnnArrayId first_run;
    uint32_t first_channel, channel_count;
    int32_t spike; /* the index of its tally, or -1 */
} SnnPopulationDescription;

typedef struct {
    const char *name, *unit;
    SnnType type;
    SnnArrayId array;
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

/* Pairs to sort: (pre << 32 | post, identity) of synapses, or (neuron, key) of a timetable, which has `starts` too. */
typedef struct {
    uint32_t group;
    const char *place;
    SnnArrayId count, room, unsorted, sorted, starts;
} SnnListDescription;

typedef struct {
    const char *name, *unit;
    uint32_t group;
    SnnRecordingKind kind;
    SnnType type;
    bool is_at_end;
    uint32_t rank, range_count;
    const uint64_t *shape, *ranges;
    int32_t list;          /* that of its projection, or -1 */
    uint32_t first_source; /* of events */
    SnnArrayId first, every, last;
    SnnArrayId buffer, mask; /* sample k of neurons goes to row k & mask */
} SnnRecordingDescription;

#define SNN_DESCRIBED(Type, name)                                                                                      \
    const Type *name##s;                                                                                               \
    size_t name##_count

typedef struct {
    const char *name, *version;
    double dt, duration;
    double dt_numerator, dt_denominator; /* whole numbers if dt is a short decimal, so that times read as decimals */
    uint64_t default_seed;
    bool is_double;
    uint32_t source_count, recorded_source_count, tally_count;
    SnnArrayId seed, longest_delay, synapse_count;
    SNN_DESCRIBED(char *const, group_name); /* populations, then projections */
    SnnKernelDescription kernels[SNN_KERNEL_TOTAL];
    SNN_DESCRIBED(SnnArrayDescription, array);
    SNN_DESCRIBED(SnnSiteDescription, site);
    SNN_DESCRIBED(SnnParameterDescription, parameter);
    SNN_DESCRIBED(SnnDataDescription, file);
    SNN_DESCRIBED(SnnViewDescription, view);
    SNN_DESCRIBED(SnnPopulationDescription, population);
    SNN_DESCRIBED(SnnVarDescription, var);
    SNN_DESCRIBED(SnnChannelDescription, channel);
    SNN_DESCRIBED(SnnSenderDescription, sender);
    SNN_DESCRIBED(SnnListDescription, list);
    SNN_DESCRIBED(SnnRecordingDescription, recording);
} SnnModelDescription;

extern const SnnModelDescription snn_model;
