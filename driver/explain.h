/* The report of `snnc explain`: merged groups, integrators, storage, thread ranges and memory. */
#pragma once

#include "compiler/plan.h"

const char *explain_plan(Arena *arena, const Plan *plan);
