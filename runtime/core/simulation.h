/* The inside of a simulation, and what the files of the core offer each other and the backends.
 * A function that returns a bool has called snn_fail if it returns false. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/description.h"

typedef struct SnnDevice SnnDevice;

typedef struct {
    uint64_t length, offset;
} SnnPlacement;

typedef struct {
    SnnBuffer rows;
    size_t row_count;
    int64_t first, every, last; /* in steps */
    uint64_t elements;          /* in a sample */
    void *constant;             /* of synapses: their values, or their SnnSynapse */
} SnnRecorder;

/* The steps that the device takes without the host. Two are under way at a time, one on each side. */
typedef struct {
    SnnKernel kernel;
    int side;
    int64_t first_step;
    uint32_t steps;
    bool follows; /* it is begun before the one on the other side is known to have taken all its steps */
} SnnChunkOrder;

typedef enum { SNN_SCHEDULE_ANY, SNN_SCHEDULE_LAUNCHED, SNN_SCHEDULE_RESIDENT } SnnSchedule;
typedef enum { SNN_KNOB_TILES, SNN_KNOB_BLOCK_SIZE, SNN_KNOB_LANES, SNN_KNOB_RUN_LENGTH, SNN_KNOB_TOTAL } SnnKnob;

struct SnnSimulation {
    const SnnModelDescription *model;
    SnnStatus status; /* of the last failure */
    char message[1024];
    SnnCallbacks callbacks;
    bool is_built, is_broken;

    int threads, device_index;
    char **data_paths; /* NULL where the model's own holds */
    SnnSchedule wanted_schedule;
    uint32_t wanted_knobs[SNN_KNOB_TOTAL];

    SnnDevice *device;
    char device_name[256];
    uint32_t parallelism; /* the device's threads or multiprocessors */
    SnnSchedule schedule;
    char schedule_reason[128];
    SnnKnobInfo knobs[SNN_KNOB_TOTAL];
    SnnLayout layout;
    uint32_t block_size;  /* each group's range of items is padded to this */
    uint32_t window;      /* the most steps in a round */
    uint32_t chunk_steps; /* the most steps in a chunk */
    uint64_t chunk_bytes; /* with its log */

    SnnPlacement *arrays;
    uint64_t *scalars; /* the host's copy of their pool */
    uint64_t *tables;  /* likewise */
    uint64_t table_starts[SNN_KERNEL_TOTAL + 1];
    uint32_t *run_cells;
    uint64_t pool_bytes[SNN_POOL_COUNT], peak_bytes;
    uint64_t entry_count;

    int64_t step;
    uint64_t *tallies;
    SnnRecorder *recorders;
    SnnBuffer log; /* room to sort a chunk's events in */
    double startup_seconds, construct_seconds;
};

/* errors.c */
bool snn_fail(SnnSimulation *simulation, SnnStatus status, const char *format, ...) SNN_PRINTF(3, 4);
bool snn_fail_for_memory(SnnSimulation *simulation);
bool snn_fail_for_device_memory(SnnSimulation *simulation, double installed_bytes);
void snn_warn(const SnnSimulation *simulation, const char *format, ...) SNN_PRINTF(2, 3);
/* Zeroed, and not NULL for a count of 0. */
void *snn_allocate(SnnSimulation *simulation, uint64_t count, size_t size);
/* The status of a call that has succeeded or failed. */
SnnStatus snn_outcome(const SnnSimulation *simulation, bool has_succeeded);
bool snn_require_built(SnnSimulation *simulation);

/* memory.c */
bool snn_allocate_pool(SnnSimulation *simulation, SnnPool pool, uint64_t bytes);
/* Makes the pool anew, zeroed, for the present lengths of its arrays. */
bool snn_place_pool(SnnSimulation *simulation, SnnPool pool);
/* Gives every array of the pool the length 0. */
void snn_forget_pool(SnnSimulation *simulation, SnnPool pool);
bool snn_upload(SnnSimulation *simulation, SnnArrayId array, const void *cells);
bool snn_download_part(SnnSimulation *simulation, SnnArrayId array, uint64_t first, uint64_t count, void *cells);
/* The caller frees the copy. */
void *snn_download(SnnSimulation *simulation, SnnArrayId array);
bool snn_place_state(SnnSimulation *simulation);
uint64_t *snn_scalar(const SnnSimulation *simulation, SnnArrayId scalar);
bool snn_create_arrays(SnnSimulation *simulation);
size_t snn_type_bytes(SnnType type);

/* kernels.c */
bool snn_place_tables(SnnSimulation *simulation);
/* Brings the kernel's table up to date with the arrays and scalars. */
bool snn_load_table(SnnSimulation *simulation, SnnKernel kernel);
uint32_t snn_group_count(const SnnSimulation *simulation, SnnKernel kernel);
uint64_t snn_item_count(const SnnSimulation *simulation, SnnKernel kernel);
/* The group and the element that an item of a kernel stands for. */
uint32_t snn_locate_item(const SnnSimulation *simulation, SnnKernel kernel, uint64_t item, uint64_t *element);
/* Runs a kernel that takes no steps, and brings back the scalars and any failure. */
bool snn_run_kernel(SnnSimulation *simulation, SnnKernel kernel);

/* reports.c: passes on what a chunk printed, and fails if it did. `steps` becomes the number that succeeded. */
bool snn_read_reports(SnnSimulation *simulation, SnnChunkOrder *order, const SnnChunkHeader *header);

/* knobs.c: the value that a knob is to have, from what the caller wanted or else from what is usual. */
uint32_t snn_turn_knob(SnnSimulation *simulation, SnnKnob knob, uint32_t usual, uint32_t least, uint32_t most);

/* settings.c */
bool snn_require_unbuilt(SnnSimulation *simulation, const char *what);
bool snn_check_parameters(SnnSimulation *simulation);
bool snn_load_data(SnnSimulation *simulation);

/* tiles.c */
bool snn_deal_runs(SnnSimulation *simulation);
/* Where the channel's cells for one run of a population start, counted as [tile][cell]. */
typedef struct {
    uint32_t channel, tile, cell;
    uint32_t first, count; /* neurons */
} SnnStrip;
void snn_visit_strips(const SnnSimulation *simulation, void (*visit)(void *state, SnnStrip strip), void *state);

/* lists.c */
bool snn_sort_lists(SnnSimulation *simulation);

/* wiring.c, sums.c */
bool snn_build_wiring(SnnSimulation *simulation);
bool snn_choose_units(SnnSimulation *simulation);

/* recording.c */
bool snn_prepare_recorders(SnnSimulation *simulation);
/* The bytes that a step may add to the device's buffers. */
double snn_sample_bytes_per_step(const SnnSimulation *simulation);
bool snn_place_samples(SnnSimulation *simulation);
bool snn_collect_samples(SnnSimulation *simulation, const SnnChunkOrder *order);
void snn_free_recorders(SnnSimulation *simulation);
void *snn_add_rows(SnnSimulation *simulation, size_t recording, size_t count);

/* events.c */
bool snn_collect_events(SnnSimulation *simulation, const SnnChunkOrder *order, uint32_t count);

/* stepping.c */
double snn_time_of(const SnnSimulation *simulation, int64_t step);
/* Construction needs chunks too, for its failures, but no log. */
bool snn_place_chunks(SnnSimulation *simulation, uint64_t log_length);
bool snn_prepare_steps(SnnSimulation *simulation);
SnnChunkHeader snn_chunk_header(const SnnSimulation *simulation, const SnnChunkOrder *order);
/* Moves the layout on to a chunk's next round, or to its first if it is at none. False if there is no more. */
bool snn_next_round(SnnLayout *layout, uint32_t window, uint32_t steps);
