/* What a simulation keeps for its MPI ranks. */
#pragma once

#include "runtime/os/buffer.h"
#include "runtime/ranks/transport.h"

typedef enum { SNN_SPLIT_ANY, SNN_SPLIT_NEURONS, SNN_SPLIT_BATCH } SnnSplit;

/* A rank's cells in an array, as runs. A cut array lacks the others, so a run is elsewhere than in the whole. */
typedef struct {
    uint64_t in_whole, in_own, count;
} SnnOwnRun;

typedef struct {
    SnnWorld world;
    SnnSplit wanted_split;
    uint64_t first_part, end_part, parts; /* of every group, this rank has these */

    bool is_failing;          /* here, and the others have yet to hear of it */
    bool is_failure_known;    /* all know of a failure, and meet no more */
    SnnBuffer send_buffer;    /* for the next collective */
    SnnBuffer receive_buffer; /* the messages of the last one */
    SnnBuffer headers;        /* a slot for each rank, and this one's */
    size_t slot_room;         /* for a message that is short enough to come with its header */
    uint64_t *starts;         /* of each message in the post, and the end of the last */

    SnnBuffer *synapse_runs; /* SnnOwnRun, for each projection */
    SnnBuffer *visited;      /* SnnArrayId, for each kernel: where it reaches the cells of other ranks */
    SnnBuffer rings;         /* SnnArrayId: lists of events and histories that are exchanged as steps go */
    SnnBuffer scratch;
    uint32_t lag;                  /* the steps until a stage needs those */
    uint32_t sent_count;           /* of the chunk's log */
    SnnBuffer remote_events;       /* the keys of other ranks' events, as in the log */
    uint32_t remote_epoch;         /* in which they are to be delivered */
    bool owes_totals;              /* the next rank of a relay is waiting */
    uint64_t *remote_event_counts; /* the sums of the other ranks' */
} SnnRanks;
