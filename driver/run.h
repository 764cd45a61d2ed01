/* `snnc run` and `snnc build`. Both return an exit status. */
#pragma once

#include "driver/folder.h"

int run_model(Arena *arena, const Sources *sources, const Options *options);
int build_model(Arena *arena, const Sources *sources, const Options *options);
