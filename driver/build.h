/* Builds a simulator in the cache, or finds it there. */
#pragma once

#include "driver/folder.h"

typedef struct {
    const char *path; /* NULL after saying what is wrong */
    Backend backend;
} Built;

/* Builds for the backend that the options name, or else for the best that works. */
Built build_in_cache(Arena *arena, const Sources *sources, const Options *options);
