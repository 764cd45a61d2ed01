/* The code of one synapse in one stage, and how what it delivers gets to its destination. */
#pragma once

#include "compiler/lower/cells.h"

typedef enum {
    SEND_EACH,     /* every term on its own */
    SEND_GATHERED, /* a thread has synapses of one target, and adds up what they send it */
    SEND_COUNTED,  /* threads share a window of targets, and count the synapses, whose terms are all the same */
    SEND_TILED,    /* `on step`, as gather.c does it */
} Way;

typedef struct {
    Synapses *synapses;
    int64_t phase;
    bool is_static, is_opening;
    Way way;
    Expression *window_start, *window_length; /* in the target slice */
    Block before, after;                      /* for each thread */
} Sending;

typedef struct {
    int count;
    int direct;  /* those to the target, at a time that is the same for all synapses */
    int uniform; /* those of them whose term is the same too */
} DeliveryCensus;

DeliveryCensus count_deliveries(const Sending *sending, Block code);
/* Gives the code of one synapse, hoisted, and appends what a thread does first to `prologue`. */
Block lower_sending(Sending *sending, Block *prologue, Block code);
/* Appends what a thread does last. */
void finish_sending(const Sending *sending, Block *block);
/* Fails if it is too large to be added to others. */
Expression *check_term(Lowering *lowering, const Destination *destination, Expression *term);

/* ---- gather.c ---- */

/* Whether a delivery of `on step` is added up by its target. */
bool gathers(const Projection *projection, const Statement *delivery);
/* Makes it if it is not there yet. */
Gathered *gathered_input_buffer(Synapses *synapses, const Destination *destination);
void add_to_gathered(Synapses *synapses, Block *block, const Statement *delivery);
/* Appends a thread's code, and gives the number of threads. */
Expression *gather_every_step(Sending *sending, Block *block, Block code);
