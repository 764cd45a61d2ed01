/* The standard library, which is built into snnc. */
#pragma once

#include "compiler/elaborate/elaborate.h"

void add_library(Arena *arena, Program *program);
