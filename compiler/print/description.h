/* Prints model.c: the constant description, of runtime/description.h, from which the runtime builds and runs a model.
 */
#pragma once

#include "compiler/plan.h"

const char *print_description(Arena *arena, const Plan *plan);
