/* A simulation that is split among MPI ranks, as runtime/abi/sharing.h describes. Every rank runs the same code, so
 * they all come to the same collectives. Rank 0 alone keeps recordings and writes checkpoints.
 *
 * With one rank, whatever meets here succeeds at once. */
#pragma once

#include "runtime/api/simulation.h"

static inline bool snn_has_ranks(const SnnSimulation *simulation) { return simulation->ranks.world.count > 1; }
static inline bool snn_is_root(const SnnSimulation *simulation) { return simulation->ranks.world.rank == 0; }

/* ---- collective.c ---- */

/* Adds to what this rank brings to the next collective, padded to 8 bytes. The place is valid until more is added. */
void *snn_extend_send_buffer(SnnSimulation *simulation, uint64_t size);
bool snn_add_to_send_buffer(SnnSimulation *simulation, const void *bytes, uint64_t size);
/* Every rank gets the messages of all. A rank that has failed brings its message in place of one, and all then fail. */
bool snn_allgather(SnnSimulation *simulation);
/* Likewise, but only rank 0 gets them. */
bool snn_gather_at_root(SnnSimulation *simulation);
/* Leaves rank 0 with the bitwise or of all ranks' bytes. */
bool snn_or_at_root(SnnSimulation *simulation, void *bytes, uint64_t size);
/* Ends a call of the interface, which thus fails on all ranks or on none. */
bool snn_agree(SnnSimulation *simulation, bool has_succeeded);

typedef struct {
    const char *at, *end;
} SnnMessage;

SnnMessage snn_message_from(const SnnSimulation *simulation, uint32_t rank);
/* Takes what one call added. */
const void *snn_read_message(SnnMessage *message, uint64_t size);

typedef enum { SNN_SUM, SNN_LOWEST, SNN_HIGHEST } SnnReduceOp;
bool snn_allreduce(SnnSimulation *simulation, SnnReduceOp operation, uint64_t *words, size_t count);
/* Fails, with "the ranks differ in WHAT", unless all have this word. */
bool snn_require_alike(SnnSimulation *simulation, uint64_t word, const char *what);
/* Tells the next rank of a relay whether totals follow. */
void snn_announce_totals(SnnSimulation *simulation, bool follow);

/* ---- shares.c ---- */

typedef struct {
    uint64_t first, end;
} SnnRange;

/* Refuses what cannot be split, and finds this rank's share. */
bool snn_split(SnnSimulation *simulation);
void snn_free_ranks(SnnSimulation *simulation);
/* This rank's, of so many elements. */
SnnRange snn_local_range(const SnnSimulation *simulation, uint64_t count);
/* The cells of an array that need memory. */
SnnRange snn_stored_cells(const SnnSimulation *simulation, SnnArrayId array, uint64_t length);
/* Of the devices that this machine has, the one for this rank. */
int snn_choose_device(const SnnSimulation *simulation, int count);
bool snn_check_settings_alike(SnnSimulation *simulation);

/* ---- cells.c: arrays that are spread over the ranks ---- */

/* Appends SnnOwnRun. */
bool snn_find_own_cells(SnnSimulation *simulation, SnnArrayId array, SnnBuffer *runs);
/* The runs of the synapses of a projection that is cut, or NULL if it is not. They are there once the lists are. */
const SnnBuffer *snn_cut_runs(const SnnSimulation *simulation, size_t projection);
bool snn_find_own_synapses(SnnSimulation *simulation);
/* Its length in one process. */
uint64_t snn_whole_length(const SnnSimulation *simulation, SnnArrayId array);
/* The caller frees the copy, which is complete on rank 0. */
void *snn_download_whole(SnnSimulation *simulation, SnnArrayId array);
bool snn_upload_own(SnnSimulation *simulation, SnnArrayId array, const void *whole);
/* Gives every rank the cells of all. */
bool snn_fetch_array(SnnSimulation *simulation, SnnArrayId array);
/* Moves what this rank has added to the exact sums of others over to them. */
bool snn_pass_sums(SnnSimulation *simulation, SnnArrayId array);

/* ---- exchange.c: the events and the values that synapses need ---- */

/* Comes once the delays are measured. */
bool snn_plan_exchanges(SnnSimulation *simulation);
bool snn_has_exchanges(const SnnSimulation *simulation);
bool snn_exchange(SnnSimulation *simulation, const SnnChunkOrder *order, SnnOp op);

typedef struct {
    const uint32_t *keys;
    size_t count;
} SnnRemoteEvents;

/* The events of other ranks that an epoch is to deliver through the static table. */
SnnRemoteEvents snn_remote_events(const SnnSimulation *simulation, uint32_t epoch);

/* ---- communication ops.c: what the host does between the kernels of a chunk ---- */

bool snn_plan_visits(SnnSimulation *simulation);
/* Whether the kernel needs this communication op. */
bool snn_has_errand(const SnnSimulation *simulation, SnnKernel kernel, SnnErrand errand);
bool snn_fetch_for_kernel(SnnSimulation *simulation, SnnKernel kernel);
/* Makes room for guests and for totals. */
bool snn_prepare_communication(SnnSimulation *simulation);
/* The device must have done all ops before this one. */
bool snn_communicate(SnnSimulation *simulation, const SnnChunkOrder *order, SnnOp op);
