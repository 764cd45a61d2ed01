/* A projection while it is lowered. */
#pragma once

#include "compiler/lower/delivery/input_buffer.h"

/* ---- lists.c ---- */

/* Code that visits many things, in pieces that are independent of each other. */
typedef struct {
    Expression *item_count; /* at most BINDING_GROUP */
    Block code;             /* for the piece that is the kernel's element */
} Generator;

typedef struct {
    Array *count, *room, *unsorted, *sorted, *starts;
    int index;
} SortedList;

SortedList new_sorted_list(Lowering *lowering, Owner owner, SourceSpan span, bool has_starts);
void append_pair(Builder *builder, Block *block, const SortedList *list, Expression *first, Expression *second);
/* A generator whose pieces are runs of the numbers below `count`. `body` runs with `index` set to each. */
Generator generate_in_chunks(Lowering *lowering, Expression *count, Variable *index, Block body);
/* Adds the task that runs a generator in a kernel, and returns the number of its pieces. */
Array *add_generator(Hoister *hoister, SnnKernel kernel, Generator generator);

/* ---- The projection ---- */

/* Sparse synapses, sorted by the neuron at one end and perhaps by the delay there. An entry joins two halves: the
 * neuron at the other end, and the slot. */
typedef struct {
    Array *keys, *entries, *starts;
    Expression *shortest, *delay_count; /* scalars, if it is sorted by delay */
} SynapseIndex;

/* Of the delay at one end, where it differs between synapses. */
typedef struct {
    Array *longest, *shortest_complement;
} DelayRange;

typedef struct Synapses {
    Lowering *lowering;
    Builder *builder;
    const Builtins *builtins;
    const Projection *projection;
    const ProjectionStep *step;
    Hoister hoister;
    const ProjectionStrategy *strategy;
    const struct SynapseLayout *layout; /* this and the next are the strategy's */
    bool is_rewired;
    bool is_partitioned;              /* a rank lists and stores only its own synapses */
    Array *first_target, *end_target; /* scalars, of a rank; NULL where nothing asks */
    SortedList list;                  /* if something needs the synapses in order */
    Array *count, *pieces;            /* scalars: of its synapses, and of what generates them */
    Array *distorted_delays;          /* a scalar, if delays come from data; see SnnProjectionDescription */
    Expression *slot_count;           /* a literal or a scalar */
    Array *origins, *added;           /* if it is rewired: the first rank of each, and the identities used since */
    Variable *first_rank;             /* what its delays then read in place of the rank, which changes */
    struct {
        Array *row_starts, *targets; /* once something traverses rows */
        SynapseIndex indexes[2][2];  /* by side, and by whether delays are sorted too */
    } sparse;
    struct {
        Array *mask, *identities, *indexes; /* each only where the slot does not tell */
    } grid;
    Expression *delays[2]; /* by side: the model's, but reading `first_rank` if there is one */
    DelayRange delay_ranges[2];
    Array *origin;  /* global: the step of its last reset, or NULL if it has none */
    Array *created; /* the step at which each synapse was made, if it is rewired and `pause` needs that */
    Block size;     /* computes the scalars that depend on the synapses */
    LIST(struct Rewiring *) rewirings; /* of the updates that rewire it */
    LIST(InputBuffer *) partial_sums;  /* that its `on step` pulls */
} Synapses;

static inline Synapses *synapses_of(const Lowering *lowering, const Projection *projection) {
    return &lowering->synapses[projection->index];
}

static inline const Slice *slice_at(const Projection *projection, Side side) {
    return side == SIDE_PRE ? &projection->pre : &projection->post;
}

static inline Expression *delay_at(const Synapses *synapses, Side side) { return synapses->delays[side - SIDE_PRE]; }

static inline Side other_side(Side side) { return side == SIDE_PRE ? SIDE_POST : SIDE_PRE; }

/* A share of the synapses of one neuron. */
typedef struct {
    Side side;
    Expression *position;     /* in that side's slice */
    Expression *lane, *lanes; /* NULL for all */
    Expression *delay;        /* for sparse storage: only those with this delay; or NULL */
    int64_t run;              /* if above 1, lanes take turns with this many, which must divide the whole */
    Variable *turn;           /* counts through such a run */
    bool leaves_ranks;        /* to its body, which must tell the synapses of other ranks apart */
    bool leaves_instances;    /* to its body, so that there is none yet */
} Traversal;

/* Where a synapse is, as expressions of BINDING_STEP. */
typedef struct {
    Expression *slot, *pre, *post;
} SynapseReference;

/* ---- projection.c ---- */

void start_projection(Lowering *lowering, const Projection *projection);
/* Gives its members their arrays, once its layout is chosen. */
void place_projection(Synapses *synapses);
void lower_projection(Synapses *synapses);
/* Comes once updates have asked for all that they need. */
void finish_projection(Synapses *synapses);
/* Whether nothing else has a part in its code. lower_independent then takes the place of the two above. */
bool is_independent(const Synapses *synapses);
void lower_independent(Synapses *synapses);
/* `body` runs for each synapse in the order of a recording, with the builtins and the cursor declared. */
Generator generate_in_order(Synapses *synapses, Block body);
/* Likewise, in the order that the model alone decides. */
Generator generate_synapses(Synapses *synapses, Block body);
/* Of all that its synapses do and that is recorded of them. */
Uses uses_of_synapses(const Synapses *synapses);
/* A scalar for an expression of others that are known once the synapses are, or the expression if it is a literal. */
Expression *size_scalar(Synapses *synapses, const char *name, Expression *value);

/* ---- rules.c, convolution.c ---- */

/* `body` runs for each synapse, with its builtins declared but for `synapse_count` and, without a shape, `rank`. */
Generator generate_by_rule(Lowering *lowering, const Projection *projection, Block body);
/* Likewise for a share of the synapses of `pre_id`. */
void traverse_by_rule(Lowering *lowering, const Projection *projection, Block *block, Traversal traversal, Block body);
/* About how many lanes could share such a walk. */
Expression *lanes_of_rule(Lowering *lowering, const Projection *projection);
/* Where all rows are drawn in the same chunks of targets, which lanes share, their length; otherwise NULL. */
Expression *chunk_length_of(Builder *builder, const Projection *projection);
bool bars_autapses(const Projection *projection);
bool is_identified_by_pair(const Projection *projection);
/* Whether the rule lets these two positions be connected. */
Expression *is_no_autapse(Builder *builder, const Projection *projection, Expression *pre, Expression *post);
/* Opens a loop over a walk's share of a range. */
Block *append_lane_loop(Builder *builder, Block *block, Variable *variable, Expression *begin, Expression *end,
                        Traversal traversal);

Block *open_convolution(Builder *builder, const Convolution *convolution, Block *block, Traversal traversal,
                        SynapseReference *synapse);
int64_t features_at(const Convolution *convolution, Side side);

/* ---- rings.c ---- */

/* An array of histories.c. Its count is the number of its rows. */
typedef struct {
    enum { RING_EVENTS, RING_HISTORY, RING_SUMS } kind;
    Array *cells;
} Ring;

void let_ring_grow(Synapses *synapses, Ring ring);

/* ---- delays.c ---- */

void measure_delays(Synapses *synapses);
/* How many of one synapse's delays come from data and are changed much by rounding; NULL if none come from data. */
Expression *count_distorted_delays(const Synapses *synapses);
/* These two read what measuring leaves, so they belong in a size_scalar. */
Expression *shortest_delay(const Synapses *synapses, Side side);
Expression *count_delays(const Synapses *synapses, Side side);

/* ---- slots.c ---- */

/* Gives the slot at the cursor what is fixed for it, and its first values but for the members that are `given`. */
void initialise_slot(Synapses *synapses, Block *block, const Uses *given);
void populate_slots(Synapses *synapses);
void hash_slots(Synapses *synapses);

/* ---- embedding.c ---- */

/* Describes the projection, and adds its tasks in the kernels that only a library has. */
void embed_projection(Synapses *synapses);

/* ---- forecast.c ---- */

/* The number of synapses for each unit of the rule's amount, or 0 if only running the rule tells. */
double synapses_for_amount(const Projection *projection);
void estimate_size(Synapses *synapses, SnnProjectionDescription *description);

/* ---- coupling.c ---- */

/* Comes before populations are lowered, which rewrites their equations. */
void analyze_coupling(Synapses *synapses);

/* ---- terms.c ---- */

/* Adds the tasks that count, weigh and bound those terms, and that put them into the wiring. */
void lower_static_deliveries(Synapses *synapses);

/* ---- synapse_step.c, synapse_recordings.c ---- */

void lower_synapse_stages(Synapses *synapses);
bool needs_list_to_record(const Synapses *synapses);
void lower_synapse_recordings(Synapses *synapses);
