/* What the files of the discretize pass share. */
#pragma once

#include "compiler/discretize/step.h"
#include "compiler/ir/build_helpers.h"
#include "compiler/ir/uses.h"

typedef struct {
    Builder *builder;
    const Model *model;
    const Step *step;
    Diagnostics *diagnostics;
    Map destinations; /* the set of members to which anything delivers */
} Discretizer;

/* To an integrator, a param that an update writes is as fixed as any other. This gives a copy of the members whose
 * equations have a placeholder of BINDING_ELEMENT for each, and what `replacer` already holds in place. It pushes the
 * placeholders and their cells to `params`. */
MemberList hide_written_params(Replacer *replacer, MemberList members, WrittenParamList *params);

PopulationStep discretize_population(const Discretizer *discretizer, const Population *population);
ProjectionStep discretize_projection(const Discretizer *discretizer, const Projection *projection);
UpdateStep discretize_update(const Discretizer *discretizer, const Update *update);

ThresholdList list_thresholds(const Discretizer *discretizer, const Population *population);

/* ---- distribute.c, sweeps.c ---- */

Block distribute_around_reductions(const Discretizer *discretizer, Block body);
void split_into_sweeps(const Discretizer *discretizer, UpdateStep *step, Block body);
Array *new_temporary(Builder *builder, UpdateStep *step, Owner owner, const char *name, Type type, StorageScope scope);
