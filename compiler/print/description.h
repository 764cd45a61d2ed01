/* Prints model.c: the constant description of a model, as runtime/abi/description.h declares it. */
#pragma once

#include "compiler/plan.h"

const char *print_description(Arena *arena, const Plan *plan);
