/* The model: what is left of a program once loops are unrolled, definitions are instantiated, mechanisms and
 * functions are inlined, and types and units are checked. Params and lets are no more than expressions, substituted
 * wherever they are read. Times are in ms, or in steps where that is said. */
#pragma once

#include "compiler/ir/code.h"

typedef struct Population Population;
typedef struct Projection Projection;

/* A top-level param. Where its default reads other params, the code chooses between that and `value` by `is_set`. */
typedef struct {
    const char *name;
    SourceSpan span;
    int exponents[5]; /* of ms, mV, nA, um and mM, in units of 1 / SNN_EXPONENT_SCALE */
    const char *unit; /* for people: "nA", "mV/ms" or "" */
    Array *value;     /* a scalar: bool, int or double */
    Array *is_set;    /* a bool scalar */
    bool is_required; /* it has no default */
    Literal initial;  /* the default, if that is constant */
} Parameter;

/* The whole of a data file, or one of its columns. */
enum { SHAPE_SIZE, SHAPE_RANK, SHAPE_AXES, SHAPE_LENGTH = SHAPE_AXES + 32 };
typedef struct {
    const char *column; /* or NULL */
    SourceSpan span;    /* of its first use */
    Array *values;      /* doubles, row-major; never empty, so index 0 can always be read */
    Array *shape;       /* SHAPE_LENGTH ints */
} DataView;

typedef struct {
    const char *name;
    const char *path; /* absolute */
    SourceSpan span;
    LIST(DataView *) views;
} Data;

/* A var or an input of a neuron or of one of its mechanisms. */
typedef struct {
    const char *name; /* "v", or "syn.i" */
    SourceSpan span;
    const char *unit;
    Variable *arrived;      /* of an input: a LEVEL_STEP placeholder for what arrived, without the outputs */
    Array *state;           /* of a var: an owned array */
    Expression *initial;    /* of a var: at most LEVEL_ELEMENT */
    Expression *derivative; /* or NULL */
    SourceSpan equation_span;
    bool is_held; /* `unless refractory` */
} Member;

typedef struct {
    const char *name; /* "spike", or "syn.full" */
    Expression *condition;
    Block body;    /* its own, then each handler's */
    bool is_spike; /* refractoriness applies */
    /* Owned ints that `since` and `interval` ask for, or NULL: the values of `step` when it last happened, and the time
     * before. They start at -1. */
    Array *last, *previous;
} Event;

/* A call of `listed`: the times at which each neuron is to have an event. */
typedef struct {
    SourceSpan span;
    Variable *index;       /* a LEVEL_ELEMENT placeholder that runs over the entries */
    Expression *count;     /* of entries, at most LEVEL_GROUP */
    Expression *id, *step; /* of the entry at `index`: ints, checked to be a neuron's and not negative */
    Expression *example;   /* of that entry: an int, checked to lie below 2^23; 0 without examples */
    Expression *playing;   /* the example that a neuron plays; 0 without examples */
    Variable *is_due;      /* a LEVEL_STEP placeholder; an event whose whole condition it is can also happen at 0 ms */
} Timetable;

typedef enum { METHOD_DEFAULT, METHOD_EXACT, METHOD_EXPONENTIAL_EULER, METHOD_EULER, METHOD_RK2, METHOD_RK4 } Method;

typedef LIST(int64_t) Shape;

struct Population {
    const char *name; /* as in file names: "cortex.L23E" */
    SourceSpan span;
    int index; /* in the model's list */
    Shape shape;
    int64_t size;
    LIST(Member *) members;
    Method method;
    SourceSpan method_span;
    Block on_step; /* the mechanisms', then the neuron's */
    LIST(Event *) events;
    LIST(Timetable *) timetables;
    Expression *refractory_steps; /* an int, checked to lie in [0, 2^31); or NULL */
    Expression *refractory_while; /* or NULL */
    ExpressionList checks;        /* at most LEVEL_ELEMENT: evaluated at start-up, whether or not anything reads them */
};

typedef struct {
    int64_t begin, end;
} Range;

/* Never empty. A slice that is one run of row-major ids has one range; any other has one per axis. */
typedef struct {
    Population *population;
    LIST(Range) ranges;
    int64_t size;
} Slice;

typedef enum { SIDE_HOST, SIDE_PRE, SIDE_POST } Side;

/* Where a delivery goes: a real var or an input of the mechanism's own neuron, or of one end of the synapse. */
typedef struct Destination {
    Side side;
    Member *member;
    SourceSpan span;
} Destination;

typedef enum {
    RULE_ALL,
    RULE_ONE_TO_ONE,
    RULE_PROBABILITY,
    RULE_INDEGREE,
    RULE_OUTDEGREE,
    RULE_TOTAL,
    RULE_LIST,
} RuleKind;

typedef struct {
    RuleKind kind;
    SourceSpan span;
    /* The chance (a real checked to lie in [0, 1], which may read pre_id and post_id), the degree (an int checked to
     * lie in [0, 2^31), which may read the id of its own side), or the total or the length of the list (an int, at most
     * LEVEL_GROUP, checked not to be negative). Lowering checks that there are enough neurons to draw from. */
    Expression *amount;
    Expression *source, *target; /* of the list's entry at `ordinal`: ints, checked to lie within the slices */
    bool has_autapses, has_repeats;
} Rule;

/* What a synapse does about an event of its source. All of it is at most LEVEL_ELEMENT, and it prints nothing. */
typedef struct {
    Event *event;
    Block body;
} Handler;

struct Projection {
    const char *name;
    SourceSpan span;
    Slice pre, post;
    Rule rule;
    Expression *delay; /* in steps: an int, checked to lie in [0, 2^31) */
    LIST(Handler) handlers;
    bool needs_order;      /* something reads `rank` or `synapse_count` */
    ExpressionList checks; /* evaluated once at start-up: at most LEVEL_GROUP, but for reading `synapse_count` */
};

typedef enum { RECORDING_EVENTS, RECORDING_NEURONS, RECORDING_SYNAPSE_VALUES, RECORDING_SYNAPSES } RecordingKind;

typedef struct {
    RecordingKind kind;
    const char *name; /* of the file, without ".npy" */
    SourceSpan span;
    Slice slice;  /* of events and neurons */
    bool is_flat; /* a slice was written, so the population's shape is lost */
    Event *event;
    Projection *projection;
    Expression *value;
    const char *unit;
    bool is_at_end;
    /* In steps: ints of at most LEVEL_GROUP, checked so that first >= 0 and every >= 1. `last` is included. */
    Expression *first, *every, *last;
} Recording;

/* The placeholders that all groups share. */
typedef struct {
    Variable *id;            /* LEVEL_ELEMENT: the neuron */
    Variable *running_step;  /* LEVEL_STEP: the step's number throughout the step, for draws; settings draw at 0 */
    Variable *step;          /* LEVEL_STEP: the language's `step`, which moves on before events are tested */
    Variable *time;          /* LEVEL_STEP, timed: the language's `t` */
    Variable *is_refractory; /* LEVEL_STEP */
    /* LEVEL_ELEMENT, of a synapse: */
    Variable *pre_id, *post_id; /* counted from the slices' starts */
    Variable *ordinal;          /* the index in the arrays of `list` */
    Variable *identity;         /* the element of its draws */
    Variable *rank;             /* its place in a recording: the language's `id` */
    Variable *synapse_count;    /* the language's `size` */
} Builtins;

typedef struct {
    const char *name;
    double dt, duration;
    uint64_t seed;
    Type real; /* TYPE_FLOAT or TYPE_DOUBLE */
    Builtins builtins;
    LIST(Parameter *) parameters;
    LIST(Data *) data;
    LIST(Population *) populations;
    LIST(Projection *) projections;
    LIST(Recording *) recordings;
} Model;
