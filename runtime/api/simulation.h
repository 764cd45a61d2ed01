/* The inside of a simulation, and what the files of the core offer each other and the backends.
 * A function that returns a bool has called snn_fail if it returns false. */
#pragma once

#include "runtime/abi/description.h"
#include "runtime/abi/readback.h"
#include "runtime/kernel/embedding.h"
#include "runtime/os/buffer.h"
#include "runtime/os/entry.h"
#include "runtime/os/host.h"
#include "runtime/ranks/state.h"

typedef struct SnnDevice SnnDevice;
typedef struct SnnDeputy SnnDeputy;

/* A rank may store only a part of an array: the cells from `first` to `end`, which begin at the offset. */
typedef struct {
    uint64_t length, offset;
    uint64_t first, end;
} SnnPlacement;

typedef struct {
    char *path; /* until the build, NULL where the model's own holds */
    bool is_in_memory;
} SnnDataChoice;

/* A view of data on its way to the device. */
typedef struct {
    double *values;
    int64_t shape[SNN_SHAPE_LENGTH];
} SnnView;

/* The sums that were on their way when the static table was taken down. */
typedef struct {
    uint32_t slots;
    double *amounts; /* [delay][tile][cell] */
    double *largest; /* in size, of each channel */
    /* A checkpoint has no amounts, but fixes each channel's unit and the fewest words in a cell. */
    const int *exponents;
    uint32_t words;
} SnnCarried;

/* The host's threads share a long log of events, each taking one range of its keys. */
enum { SNN_LOG_PARTS = 8 };
typedef struct {
    SnnBuffer room;      /* to sort in */
    SnnBuffer next_rows; /* a size_t for each recording */
} SnnLogPart;

typedef struct {
    SnnBuffer rows;
    size_t row_count;
    int64_t first, every, last; /* in steps */
    uint64_t elements;          /* in a sample */
    uint64_t own_elements;      /* in the device's copy of one, which is short if its projection is cut */
    uint64_t shape[SNN_MOST_AXES];
    size_t rank;
    void *constant; /* of synapses: their values, or their SnnSynapse */
} SnnRecorder;

typedef enum {
    SNN_CHUNK_STEPS,
    SNN_CHUNK_STAGES, /* some stages alone, at the end of the step that was last taken */
    SNN_CHUNK_KERNEL, /* one kernel that is no stage */
} SnnChunkKind;

/* What the device does without the host. Two chunks are under way at a time, one on each side. */
typedef struct {
    SnnChunkKind kind;
    SnnStageRange stages;
    SnnKernel kernel;
    int side;
    int64_t first_step;
    uint32_t steps;
    bool follows;  /* it is begun before the one on the other side is known to have taken all its steps */
    bool is_alone; /* no other is under way, so the host is only waiting for it */
} SnnChunkOrder;

/* What the host does for MPI ranks in an op of its own. */
typedef enum {
    SNN_ERRAND_NONE,
    SNN_ERRAND_EXCHANGE,
    SNN_ERRAND_FETCH,
    SNN_ERRAND_PASS_SUMS,
    SNN_ERRAND_TAKE_TOTALS,
    SNN_ERRAND_HAND_ON_TOTALS,
} SnnErrand;

/* One launch of a kernel in a chunk, a communication op for one, or the delivery of an epoch's events through the
 * static table. */
#define SNN_TURN_DELIVER UINT32_MAX
typedef struct {
    SnnKernel kernel;
    uint32_t epoch, first_offset, end_offset;
    SnnErrand errand;
} SnnOp;

typedef struct {
    const SnnOp *items;
    size_t count;
} SnnOps;

typedef enum { SNN_SCHEDULE_ANY, SNN_SCHEDULE_LAUNCHED, SNN_SCHEDULE_RESIDENT } SnnSchedule;
typedef enum { SNN_KNOB_TILES, SNN_KNOB_BLOCK_SIZE, SNN_KNOB_LANES, SNN_KNOB_RUN_LENGTH, SNN_KNOB_TOTAL } SnnKnob;

struct SnnSimulation {
    const SnnModelDescription *model;
    SnnStatus status; /* of the last failure */
    char message[1024];
    SnnCallbacks callbacks;
    bool is_built, is_broken;
    bool has_seed;    /* from the caller */
    bool is_resuming; /* a checkpoint gave the params, and gives all that happens at time 0 */

    SnnRanks ranks;
    bool has_device_index; /* from the caller */
    int threads, device_index;
    int sorting_threads;
    SnnDeputy *deputy;
    SnnDataChoice *data;
    SnnView *views; /* until the build */
    SnnSchedule wanted_schedule;
    uint32_t wanted_knobs[SNN_KNOB_TOTAL];

    SnnDevice *device;
    char device_name[256];
    bool has_driver;      /* of a GPU, which does not survive a fork */
    unsigned generation;  /* of the process that opened the device */
    double capacity;      /* the bytes that the device had for us when it was opened */
    uint32_t parallelism; /* the device's threads or multiprocessors */
    SnnSchedule schedule;
    char schedule_reason[128];
    SnnKnobInfo knobs[SNN_KNOB_TOTAL];
    SnnLayout layout;
    uint32_t block_size;    /* each group's range of items is padded to this */
    uint32_t adjacent_runs; /* the most neighbouring runs that are assigned to one tile */
    uint32_t epoch_steps;   /* the most steps in an epoch */
    uint32_t chunk_steps;   /* the most steps in a chunk */
    uint32_t paced_steps;   /* fewer, for ranks whose steps are slow */
    uint64_t chunk_bytes;   /* with its log */

    SnnPlacement *arrays;
    uint64_t *scalars;      /* the host's copy of their pool */
    uint64_t *tables;       /* likewise */
    uint64_t *table_starts; /* of each kernel, and the end of the last */
    SnnBufferAddress *run_addresses;
    uint64_t pool_bytes[SNN_POOL_COUNT], peak_bytes, allocation_count;
    uint64_t entry_count;

    int64_t step, resumed_step;
    uint32_t resumed_checksum;
    SnnBuffer own_checkpoints; /* a uint32_t each: the checksums of those that were saved or restored, until replaced */
    uint64_t *event_counts;
    SnnRecorder *recorders;
    SnnBuffer injections; /* a uint64_t each: where a cell to stamp is in the state pool */
    int64_t stamp_expiry; /* the step at which to erase all stamps, or INT64_MAX */
    SnnReadback readback; /* of the last chunk; it may have no spans */
    bool has_lent;        /* the caller knows where an array is */
    bool has_lent_param;  /* and one of those is a neuron's param */
    SnnBuffer ops;
    SnnBuffer log; /* the keys of a chunk's events */
    SnnLogPart log_parts[SNN_LOG_PARTS];
    double startup_seconds, construct_seconds;
};

/* errors.c */
bool snn_fail(SnnSimulation *simulation, SnnStatus status, const char *format, ...) SNN_PRINTF(3, 4);
bool snn_fail_for_memory(SnnSimulation *simulation);
bool snn_fail_for_device_memory(SnnSimulation *simulation, double needed_bytes);
void snn_warn(const SnnSimulation *simulation, const char *format, ...) SNN_PRINTF(2, 3);
void snn_pass_line(const SnnSimulation *simulation, const char *line);
/* Calls the caller's `progress`. */
bool snn_is_told_to_stop(const SnnSimulation *simulation);
/* Zeroed, and not NULL for a count of 0. */
void *snn_allocate(SnnSimulation *simulation, uint64_t count, size_t size);
/* The status of a call that has succeeded or failed. */
SnnStatus snn_outcome(const SnnSimulation *simulation, bool has_succeeded);
/* The status of a call that is refused, with its message. */
#define SNN_MISUSE(simulation, ...) snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, __VA_ARGS__))
bool snn_require_unbuilt(SnnSimulation *simulation, const char *what);
/* Whether its GPU was opened before a fork of which this is the child. The next three refuse such a simulation. */
bool snn_has_lost_driver(const SnnSimulation *simulation);
bool snn_require_built(SnnSimulation *simulation);
bool snn_require_unbroken(SnnSimulation *simulation);
/* Built, and not broken. */
bool snn_require_sound(SnnSimulation *simulation);

/* location.c */
/* From the description: absolute, or relative to the folder of the program or library. It ends with a slash. */
extern const char snn_model_folder[];
bool snn_locate_data(SnnSimulation *simulation, size_t data, SnnBuffer *path);

/* facts.c */
double snn_seconds_now(void);
double snn_time_of(const SnnSimulation *simulation, int64_t step);
/* For a struct of the interface, which the other side may know in another size. */
void snn_copy_struct(void *to, size_t room, const void *from, size_t size);
/* Searches descriptions that begin with their name. If none has this one, the message lists those that there are. */
bool snn_find_name(SnnSimulation *simulation, const char *kind, const char *name, const void *descriptions,
                   size_t count, size_t size, size_t *index);
#define SNN_FIND(simulation, kind, name, descriptions, count, index)                                                   \
    snn_find_name(simulation, kind, name, descriptions, count, sizeof *(descriptions), index)

/* vars.c */
SnnArrayInfo snn_describe_array(const SnnSimulation *simulation, size_t index);
/* Waits for what the caller may have begun on arrays that were lent. */
bool snn_settle(SnnSimulation *simulation);

/* projections.c */
uint64_t snn_count_synapses(const SnnSimulation *simulation, size_t projection);
/* All synapses in the order of a recording, which the caller frees. */
SnnInspected *snn_inspect(SnnSimulation *simulation, size_t projection, uint32_t formula);

/* injections.c */
bool snn_erase_stamps(SnnSimulation *simulation);

/* readback.c */
void snn_forget_readback(SnnSimulation *simulation);
void snn_plan_readback(SnnSimulation *simulation, const SnnChunkOrder *order);
/* What does not fit is left out. */
void snn_add_to_readback(SnnSimulation *simulation, SnnPool pool, uint64_t offset, uint64_t size);
/* Reads from the readback buffer if that has the bytes, and else from the device. */
bool snn_collect(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size);

/* budget.c */
/* Comes first, and again after the derive kernel, which tells about how many synapses there will be. */
bool snn_check_budget(SnnSimulation *simulation);

/* team.c. A team may get fewer threads than were asked for. */
typedef void SnnTeamWork(void *state, uint32_t thread, uint32_t threads);
void snn_run_team(SnnSimulation *simulation, int threads, SnnTeamWork *work, void *state);
void snn_dismiss_deputy(SnnSimulation *simulation);

/* memory.c */
bool snn_allocate_pool(SnnSimulation *simulation, SnnPool pool, uint64_t bytes);
/* Makes the pool anew, zeroed, for the present lengths of its arrays. */
bool snn_place_pool(SnnSimulation *simulation, SnnPool pool);
/* Says where the cells of the arrays that one scalar counts go, when that changes. */
typedef struct {
    SnnArrayId count;
    void (*move)(void *state, SnnArrayId array, const char *old_cells, char *cells);
    void *state;
} SnnMover;
/* Gives the pool's arrays the lengths that their scalars now ask for. Without a mover, cells keep their places. */
bool snn_resize_pool(SnnSimulation *simulation, SnnPool pool, const SnnMover *mover);
/* The other arrays of its pool keep their cells. */
bool snn_replace_array(SnnSimulation *simulation, SnnArrayId array, const void *cells, uint64_t length);
bool snn_place_sized(SnnSimulation *simulation);
/* Gives every array of the scratch pool the length 0, so that the caller can set those that it needs. */
void snn_forget_scratch(SnnSimulation *simulation);
/* Likewise, and gives the memory back. */
bool snn_release_scratch(SnnSimulation *simulation);
/* The caller frees the copy. */
void *snn_download_pool(SnnSimulation *simulation, SnnPool pool);
bool snn_upload(SnnSimulation *simulation, SnnArrayId array, const void *cells);
bool snn_zero_array(SnnSimulation *simulation, SnnArrayId array);
bool snn_upload_part(SnnSimulation *simulation, SnnArrayId array, uint64_t first, uint64_t count, const void *cells);
bool snn_download_part(SnnSimulation *simulation, SnnArrayId array, uint64_t first, uint64_t count, void *cells);
/* The caller frees the copy, in which cells that this rank does not store are zero. */
void *snn_download(SnnSimulation *simulation, SnnArrayId array);
bool snn_place_state(SnnSimulation *simulation);
uint64_t *snn_scalar(const SnnSimulation *simulation, SnnArrayId scalar);
bool snn_create_arrays(SnnSimulation *simulation);
size_t snn_type_bytes(SnnType type);

/* kernels.c */
bool snn_place_tables(SnnSimulation *simulation);
/* Brings the tables of all stages up to date, and numbers their items on from each other. */
bool snn_load_stages(SnnSimulation *simulation);
uint32_t snn_group_count(const SnnSimulation *simulation, SnnKernel kernel);
uint64_t snn_item_count(const SnnSimulation *simulation, SnnKernel kernel);
uint64_t snn_first_group_size(const SnnSimulation *simulation, SnnKernel kernel);
bool snn_is_step_stage(const SnnModelDescription *model, SnnKernel kernel);
/* The number of the stage that has the item. */
uint32_t snn_locate_stage(const SnnSimulation *simulation, uint64_t item);
uint64_t snn_first_item(const SnnSimulation *simulation, SnnKernel kernel);

/* What an item of a kernel stands for. */
typedef struct {
    uint32_t group, row; /* in the model, and in the kernel's table */
    uint64_t element;
    SnnReach reach;
} SnnItem;

SnnItem snn_locate_item(const SnnSimulation *simulation, SnnKernel kernel, uint64_t item);
/* Runs a kernel that takes no steps, and brings back the scalars and any failure. */
bool snn_run_kernel(SnnSimulation *simulation, SnnKernel kernel);

/* reports.c: passes on what a chunk printed, and fails if it did. `steps` becomes the number that succeeded. */
bool snn_read_reports(SnnSimulation *simulation, SnnChunkOrder *order, const SnnChunkHeader *header);

/* knobs.c: the value that a knob is to have, from what the caller wanted or else from what is usual. */
uint32_t snn_choose_knob(SnnSimulation *simulation, SnnKnob knob, uint32_t usual, uint32_t least, uint32_t most);
SnnKnobInfo snn_describe_knob(const SnnSimulation *simulation, size_t index);

/* settings.c */
bool snn_check_parameters(SnnSimulation *simulation);

/* data.c */
bool snn_load_data(SnnSimulation *simulation);
void snn_free_views(const SnnSimulation *simulation, SnnView *views);

/* tiles.c */
bool snn_assign_runs(SnnSimulation *simulation);
/* Where the channel's cells for one run of a population start, counted as [tile][cell]. */
typedef struct {
    uint32_t channel, tile, cell;
    uint32_t first, count; /* neurons, of this rank */
} SnnStrip;
void snn_visit_strips(const SnnSimulation *simulation, void (*visit)(void *state, SnnStrip strip), void *state);
/* Where in the rings the strip's sums that are due in `delay` steps begin, in words of 32 bits. */
uint64_t snn_word_of_strip(const SnnSimulation *simulation, SnnStrip strip, uint64_t delay);

/* lists.c */
bool snn_sort_lists(SnnSimulation *simulation);
bool snn_sort_timetables(SnnSimulation *simulation);

/* synapses.c, rewiring.c */
bool snn_build_synapses(SnnSimulation *simulation);
bool snn_size_synapses(SnnSimulation *simulation);
bool snn_arrange_synapses(SnnSimulation *simulation);
bool snn_rewire(SnnSimulation *simulation, const SnnRewiringDescription *rewiring);

/* coupling.c */
bool snn_check_coupling(SnnSimulation *simulation);

/* static_table.c, sums.c, rings.c. At start-up, what is carried has no slots. */
bool snn_build_static_table(SnnSimulation *simulation, const SnnCarried *carried);
bool snn_choose_units(SnnSimulation *simulation, const SnnCarried *carried);
double snn_unit_of(const SnnSimulation *simulation, size_t channel);
bool snn_lift_rings(SnnSimulation *simulation, SnnCarried *carried);
bool snn_lower_rings(SnnSimulation *simulation, const SnnCarried *carried);

/* recording.c */
bool snn_prepare_recorders(SnnSimulation *simulation);
void snn_free_recorders(SnnSimulation *simulation);
void *snn_add_rows(SnnSimulation *simulation, size_t recording, size_t count);
SnnRecordingInfo snn_describe_recording(const SnnSimulation *simulation, size_t index);

/* samples.c */
/* The bytes that a step may add to the device's buffers. */
double snn_sample_bytes_per_step(const SnnSimulation *simulation);
bool snn_place_samples(SnnSimulation *simulation);
bool snn_collect_samples(SnnSimulation *simulation, const SnnChunkOrder *order);
void snn_add_samples_to_readback(SnnSimulation *simulation, const SnnChunkOrder *order);

/* snapshots.c: computes the recorded synapses, and those values of theirs that never change. */
bool snn_export_synapses(SnnSimulation *simulation);

/* events.c */
bool snn_collect_events(SnnSimulation *simulation, const SnnChunkOrder *order, uint32_t count);
void snn_free_log(SnnSimulation *simulation);

/* event_counts.c */
uint64_t snn_event_count_bytes(const SnnSimulation *simulation);
/* Brings the host's copy up to date, and pools it. */
bool snn_read_event_counts(SnnSimulation *simulation);
/* Learns how many events the other ranks have had. */
bool snn_sum_event_counts(SnnSimulation *simulation);
/* Of one kind, on all ranks. */
uint64_t snn_count_events(const SnnSimulation *simulation, uint32_t event_counter);

/* chunks.c */
/* Construction needs chunks too, for its failures, but no log. */
bool snn_place_chunks(SnnSimulation *simulation, uint64_t log_length);
/* Fits chunks and the backend to the static table. */
bool snn_plan_steps(SnnSimulation *simulation);
SnnChunkHeader snn_chunk_header(const SnnSimulation *simulation, const SnnChunkOrder *order);

/* stepping.c: plans the steps and, unless a checkpoint has done so, runs what is due at time 0. */
bool snn_prepare_steps(SnnSimulation *simulation);

/* unroll.c */
bool snn_is_update_due(const SnnSimulation *simulation, const SnnUpdateDescription *update, int64_t step);
/* The next step after which the host itself must run the updates, or INT64_MAX. */
int64_t snn_next_hosted_update(const SnnSimulation *simulation, int64_t after);
/* An end for a chunk, no later than `end`, that makes the following chunks repeat it. */
int64_t snn_align_with_updates(const SnnSimulation *simulation, int64_t first, int64_t end);
/* They stay valid until the next call. */
bool snn_unroll_schedule(SnnSimulation *simulation, const SnnChunkOrder *order, SnnOps *ops);
SnnLayout snn_layout_of_op(const SnnSimulation *simulation, int side, SnnOp op);
