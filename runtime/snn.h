/* The interface of a generated simulator. Calls on one simulation must not overlap; simulations are independent of each
 * other. The library never prints or exits: a call that fails returns a status and keeps a message.
 * Numbers are in ms, mV, nA, nF, uS, Mohm, kHz, um and mM. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SnnSimulation SnnSimulation;

typedef enum {
    SNN_OK,
    SNN_ERROR_MODEL,  /* the model or its data is at fault */
    SNN_ERROR_USAGE,  /* the caller is */
    SNN_ERROR_SYSTEM, /* too little memory, or no working device */
} SnnStatus;

typedef enum { SNN_BOOL, SNN_INT64, SNN_FLOAT32, SNN_FLOAT64 } SnnType; /* a bool is one byte */

/* ---- Life cycle: create, configure, build, step, destroy ---- */

/* Gives NULL only if there is no memory. */
SnnSimulation *snn_create(void);
void snn_destroy(SnnSimulation *simulation);
/* Why the last call that failed did so. */
const char *snn_message(const SnnSimulation *simulation);

/* These come before snn_build. Without them: the model's seed, a thread count that suits it, device 0. */
SnnStatus snn_set_seed(SnnSimulation *simulation, uint64_t seed);
SnnStatus snn_set_threads(SnnSimulation *simulation, int threads);
SnnStatus snn_set_device(SnnSimulation *simulation, int device);
/* `value` is written as in a model, with its unit: "2", "0.5 nA", "true". */
SnnStatus snn_set_parameter(SnnSimulation *simulation, const char *name, const char *value);
SnnStatus snn_set_data_file(SnnSimulation *simulation, const char *name, const char *path);

/* How a GPU takes steps: "resident" or "launched". Without this, resident where the model fits the device. */
SnnStatus snn_set_schedule(SnnSimulation *simulation, const char *name);
/* A knob affects speed, and no bit of the results. A value that does not suit the device gives way to one that does,
 * and 0 leaves the choice to the library. */
SnnStatus snn_set_knob(SnnSimulation *simulation, const char *name, uint32_t value);

typedef struct {
    void *context;
    void (*print)(void *context, const char *line); /* what the model prints */
    void (*warn)(void *context, const char *message);
    /* Called every so often during snn_step, while the device works on. It may call snn_drain and whatever takes a
     * const simulation. Returning false ends snn_step early, with success, after the steps that are under way. */
    bool (*progress)(void *context);
} SnnCallbacks;

/* At any time. Each function may be NULL. */
void snn_set_callbacks(SnnSimulation *simulation, SnnCallbacks callbacks);

/* Reads the data, opens the device and constructs the network. */
SnnStatus snn_build(SnnSimulation *simulation);
/* After a failure, what was recorded before the failing step can still be drained, but no more steps can be taken. */
SnnStatus snn_step(SnnSimulation *simulation, int64_t steps);

/* ---- Facts ---- */

typedef struct {
    const char *model, *backend, *version;
    const char *device;                     /* its name, once built */
    const char *schedule, *schedule_reason; /* of a GPU, once built; otherwise NULL */
    int threads;                            /* of the CPU backend, once built */
    uint64_t seed;
    uint32_t batch;      /* instances; 1 if the model sets none */
    double dt, duration; /* the duration that the model states */
    int64_t step;        /* how many have been taken */
    uint64_t synapses;
    uint64_t memory;          /* the most bytes that the network has held on the device at one time */
    double startup_seconds;   /* opening the device and loading its code */
    double construct_seconds; /* the rest of snn_build */
    size_t population_count, recording_count, array_count;
} SnnInfo;

SnnInfo snn_info(const SnnSimulation *simulation);

typedef struct {
    const char *name;
    uint64_t size;
    bool can_spike;
    uint64_t spikes; /* in all instances, when snn_step last returned, recorded or not */
} SnnPopulationInfo;

SnnPopulationInfo snn_population(const SnnSimulation *simulation, size_t index);

typedef struct {
    const char *name; /* NULL past the last knob */
    /* Once built: the value in use, and the bounds that it could have had. All 0 if nothing here uses the knob. */
    uint32_t value, least, most;
} SnnKnobInfo;

SnnKnobInfo snn_knob(const SnnSimulation *simulation, size_t index);

/* A hash of all state, the same on every backend. */
SnnStatus snn_state_hash(SnnSimulation *simulation, uint64_t *hash);

/* ---- Arrays: the vars of groups, named as in "cortex.L23E.syn.i" ---- */

typedef struct {
    const char *name, *unit;
    SnnType type;
    size_t length;
} SnnArrayInfo;

SnnArrayInfo snn_array(const SnnSimulation *simulation, size_t index);
SnnStatus snn_find_array(SnnSimulation *simulation, const char *name, size_t *index);
/* `bytes` must be the size of the whole array. */
SnnStatus snn_read_array(SnnSimulation *simulation, size_t index, void *values, size_t bytes);
SnnStatus snn_write_array(SnnSimulation *simulation, size_t index, const void *values, size_t bytes);

/* ---- Recordings: rows that gather in memory until they are drained ---- */

typedef enum { SNN_RECORDING_EVENTS, SNN_RECORDING_SAMPLES, SNN_RECORDING_SYNAPSES } SnnRecordingKind;

typedef struct {
    double t;
    uint32_t id, instance;
} SnnEvent;

typedef struct {
    uint32_t pre, post;
    double delay;
} SnnSynapse;

typedef struct {
    const char *name, *group, *unit;
    SnnRecordingKind kind; /* a row is an SnnEvent, one sample of all elements, or an SnnSynapse */
    size_t row_bytes;      /* may be 0 */
    SnnType type;          /* of a sample, as are the rank and the shape */
    size_t rank;
    const uint64_t *shape;
    /* The neurons that it covers, as `range_count` half-open pairs of row-major ids. None for synapses. */
    size_t range_count;
    const uint64_t *ranges;
    bool is_at_end;               /* only snn_record_end adds rows */
    int64_t first_step, step_gap; /* otherwise sample k is of step first_step + k * step_gap */
    int64_t last_step;            /* no row is of a later step */
    bool is_per_instance;         /* the first axis of a sample is the batch */
} SnnRecordingInfo;

/* Needs a built simulation. */
SnnRecordingInfo snn_recording(const SnnSimulation *simulation, size_t index);
/* Adds the present state to the recordings that are `at end`, and the synapses to those of synapses. After
 * rewiring, their shapes change with it. */
SnnStatus snn_record_end(SnnSimulation *simulation);
/* Hands over the rows since the last drain. They stay valid until the simulation next records. */
SnnStatus snn_drain(SnnSimulation *simulation, size_t index, const void **rows, size_t *count);

#ifdef __cplusplus
}
#endif
