/* Writes the folder of generated sources. */
#pragma once

#include "compiler/command/options.h"
#include "compiler/plan.h"

/* Returns an exit status, after saying what is wrong. It refuses to replace a file in a folder that snnc did not make.
 */
int write_folder(Arena *arena, const Plan *plan, const Options *options);
