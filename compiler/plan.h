/* The plan: a model lowered to kernels, with all that the runtime is told of it. None of it depends on a backend. */
#pragma once

#include "compiler/integrate/integrate.h"
#include "compiler/ir/kernel.h"

typedef struct {
    Array *array;
    const char *state_name; /* or NULL if it is not part of the state */
} PlannedArray;

typedef struct Plan {
    const Model *model;
    KernelProgram program;
    LIST(PlannedArray) arrays; /* by id; the first is unused */
    LIST(Site) sites;          /* likewise */
    LIST(SnnPopulationDescription) populations;
    LIST(SnnProjectionDescription) projections;
    LIST(SnnVarDescription) vars;
    LIST(SnnChannelDescription) channels;
    LIST(SnnSenderDescription) senders;
    LIST(SnnCouplingDescription) couplings;
    LIST(SnnListDescription) lists;
    LIST(SnnRecordingDescription) recordings;
    LIST(SnnIndexDescription) orderings;
    LIST(SnnUpdateDescription) updates;
    LIST(SnnRewiringDescription) rewirings;
    LIST(SnnSavedDescription) saved_arrays;
    const struct Schedule *schedule;
    bool has_static_table, has_restarts, has_frequent_updates;
    uint32_t source_count, recorded_source_count, event_counter_count;
    Array *seed, *longest_delay, *hash, *inspection;
    Array *lag_complement; /* see SnnModelDescription, as for the next two */
    int64_t instance_step;
    const char *unsplittable;
    double dt_numerator, dt_denominator;
    IntegratorList *integrators;          /* for each group */
    const struct SynapseLayout **layouts; /* for each projection */
} Plan;

/* Needs:  a model without errors. It takes over the model's arrays, and gives them ids and their final types.
 * Returns NULL after reporting errors. */
Plan *lower_model(Builder *builder, Model *model, Diagnostics *diagnostics);

const char *group_name(const Model *model, size_t group);
/* "file:line" */
const char *location_of(Arena *arena, SourceSpan span);
SnnType public_type(Type type);
size_t type_bytes(Type type);
/* As an array of that type holds it, in the low bytes. */
uint64_t literal_bits(Type type, Literal literal);
