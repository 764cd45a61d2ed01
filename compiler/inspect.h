/* Verifies what a pass leaves, and dumps it. Both go through the same list of an IR's code. */
#pragma once

#include "compiler/plan.h"
#include "support/text.h"

typedef struct {
    const char *after; /* the name of the pass whose result is dumped, or NULL */
    Text dump;
    const char *fault; /* the first that a verifier found, with its pass and its place; or NULL */
} Inspection;

/* These do nothing if `inspection` is NULL. */
void inspect_model(Inspection *inspection, const char *pass, const Model *model);
void inspect_step(Inspection *inspection, const char *pass, const Step *step);
void inspect_task(Inspection *inspection, const char *pass, const Plan *plan, SnnKernel kernel, const Task *task,
                  bool is_flat);
void inspect_kernels(Inspection *inspection, const char *pass, const Plan *plan);
void inspect_schedule(Inspection *inspection, const char *pass, const Plan *plan);
