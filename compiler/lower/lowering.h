/* What the files of the lowering pass share. Each group is lowered to a task for each kernel that it needs; a task is
 * hoisted, flattened, and merged with others of the same code. */
#pragma once

#include "compiler/ir/shorthand.h"
#include "compiler/plan.h"

/* How deliveries reach a var or an input. */
typedef struct {
    bool has_channel; /* from synapses */
    int channel;      /* within its population */
    Array *unit;
    Array *pending; /* from mechanisms; or NULL */
    Array *kept;    /* of an input: what last arrived, if a recording needs it at the end */
} Inlet;

/* Where an event goes. */
typedef struct {
    uint32_t uses; /* SNN_EVENT_DELIVERED, SNN_EVENT_RECORDED */
    uint32_t first_source, tally;
} Outlet;

typedef LIST(const Recording *) RecordingList;

typedef struct {
    Builder *builder;
    Diagnostics *diagnostics;
    Model *model;
    Plan *plan;
    Map inlets;       /* Member -> Inlet */
    Map outlets;      /* Event -> Outlet */
    Map recordings;   /* Population or Projection -> RecordingList */
    Map descriptions; /* Recording -> SnnRecordingDescription */
    Map site_numbers;
    Map merged[SNN_KERNEL_TOTAL]; /* signature -> Merging */
    LIST(struct Merging *) mergings;
    Array **first_runs; /* for each population */
} Lowering;

/* Gives the array an id, if it has none yet. */
SnnArrayId array_id(Lowering *lowering, Array *array);
/* Also names it in the state's hash. */
void declare_state(Lowering *lowering, Array *array, const char *group, const char *name);
uint32_t site_number(Lowering *lowering, const Site *site);
PRINTF_LIKE(3, 4) const Site *new_site(Lowering *lowering, SourceSpan span, const char *format, ...);
Array *new_scalar(Lowering *lowering, const char *name, Type type);
Expression *read_builtin(const Lowering *lowering, Variable *builtin);
/* The element that the kernel runs for, as an int. */
Expression *element_number(const Lowering *lowering);
Inlet *inlet_of(Lowering *lowering, const Member *member);
Outlet *outlet_of(Lowering *lowering, const Event *event);
RecordingList *recordings_of(Lowering *lowering, const void *group);

/* A copy of the block in which `replace` has appended something in place of each delivery. */
typedef void DeliveryReplacer(void *state, Block *block, const Statement *delivery);
Block replace_deliveries(Builder *builder, Block block, DeliveryReplacer *replace, void *state);

/* ---- hoist.c, draws.c ---- */

typedef enum {
    CODE_STEP,   /* runs every step: what is fixed moves out, and the rest is in the model's precision */
    CODE_SETUP,  /* runs once for each element, in double: what is the same for all moves out */
    CODE_DERIVE, /* runs once for the group */
    CODE_KINDS
} CodeKind;

/* Moves each expression of one group to its cheapest level. */
typedef struct {
    Lowering *lowering;
    uint32_t group;
    int64_t size;               /* of a population */
    Block derive, initialise;   /* what has been moved out */
    const char *hint;           /* names what is moved next */
    Map lowered[CODE_KINDS][2]; /* by whether a condition guards it */
    Map hoisted[2];             /* by whether it is a float */
    Map variables, checked, keys;
} Hoister;

Hoister new_hoister(Lowering *lowering, uint32_t group, int64_t size);
Block hoist_block(Hoister *hoister, CodeKind kind, Block block);
Expression *hoist_expression(Hoister *hoister, CodeKind kind, Expression *expression, Type type, bool is_guarded);
/* Evaluates a fixed expression at start-up. Its parts may then move out of any branch, as they cannot fail later. */
void check_at_start(Hoister *hoister, Expression *expression);
/* A new scalar that holds an expression of at most LEVEL_GROUP. */
Array *derive_scalar(Hoister *hoister, const char *name, Type type, Expression *expression);
/* Adds the group's tasks for what has been moved out. */
void finish_hoisting(Hoister *hoister);

/* The key of the random stream at a place, as an expression of LEVEL_GROUP. */
Expression *stream_key(const Lowering *lowering, uint64_t place);
Expression *build_stream(Builder *builder, Expression *key, Expression *element, Expression *step, Expression *repeat);
Expression *lower_draw(Hoister *hoister, CodeKind kind, const Expression *draw, bool is_guarded);

/* ---- flatten.c, merge.c ---- */

/* A copy, from `builder`, in the flat form that kernel.h describes. */
Task flatten_task(Lowering *lowering, Builder *builder, const Task *task);
/* Takes a hoisted task of the hoister's group. One without code is dropped. */
void add_task(const Hoister *hoister, SnnKernel kernel, Task task);
void finish_merging(Lowering *lowering);

/* ---- population.c, neuron_step.c ---- */

/* A population while it is lowered. */
typedef struct {
    Lowering *lowering;
    const Population *population;
    Hoister hoister;
    Array *countdown;  /* the steps for which it is still held, or NULL */
    Array *is_blocked; /* by `refractory while`, or NULL */
    Expression *is_held;
    Block lookups; /* of its timetables */
} Neuron;

void lower_population(Lowering *lowering, const Population *population);
/* Declares `id`, and the time and refractoriness as of `step`. */
void open_step(const Neuron *neuron, Block *block, Expression *step);
/* What the coming stage 1 adds to a var or gives an input, or NULL if nothing is ever delivered to it. */
Expression *arriving_amount(const Neuron *neuron, const Member *member, Block *block, bool is_taken);
void append_nan_check(Lowering *lowering, Block *block, const Member *member, Expression *value);
Block lower_step(Neuron *neuron);
/* The events that can happen at 0 ms; empty if there are none. */
Block lower_start(Neuron *neuron);

/* ---- rules.c, projection.c ---- */

/* Code that visits the synapses of a projection, in pieces that are independent of each other. */
typedef struct {
    Expression *piece_count; /* at most LEVEL_GROUP */
    Block code;              /* for the piece that is the kernel's element */
} Generator;

/* `body` runs for each synapse, with its placeholders declared but for `rank` and `synapse_count`. */
Generator generate_by_rule(Lowering *lowering, const Projection *projection, Block body);
/* high << 32 | low */
Expression *join_halves(Builder *builder, Expression *high, Expression *low);
void lower_projection(Lowering *lowering, const Projection *projection, uint32_t group);

/* ---- recordings.c ---- */

void describe_recordings(Lowering *lowering);
/* Derives the recording's schedule, and returns its description. */
SnnRecordingDescription *schedule_recording(Hoister *hoister, const Recording *recording);
Type recorded_type(const Lowering *lowering, const Recording *recording);
/* Adds sections to `advance`, and returns the code for what is recorded at the end. */
Block lower_neuron_recordings(Neuron *neuron, Task *advance);

/* ---- lists.c ---- */

typedef struct {
    Array *count, *room, *unsorted, *sorted, *starts;
    int index;
} SortedList;

SortedList new_sorted_list(Lowering *lowering, uint32_t group, SourceSpan span, bool has_starts);
void append_pair(Builder *builder, Block *block, const SortedList *list, Expression *first, Expression *second);
/* A generator whose pieces are runs of the numbers below `count`. `body` runs with `index` set to each. */
Generator generate_in_runs(Lowering *lowering, Expression *count, Variable *index, Block body);
/* Adds the task that runs a generator in a kernel, and returns the number of its pieces. */
Array *add_generator(Hoister *hoister, SnnKernel kernel, Generator generator);

/* ---- positions.c ---- */

/* The position in the slice of the neuron `id`, or -1 if it is not in it. */
Expression *slice_position(Builder *builder, const Slice *slice, Expression *id);
/* The half-open runs of row-major ids that make up the slice, as pairs. */
typedef LIST(uint64_t) RangeList;
RangeList slice_runs(Builder *builder, const Slice *slice);
