/* What this machine has to build and run a simulator with. */
#pragma once

#include "driver/options.h"

#include <stdint.h>

typedef struct {
    Backend backend;
    const char *obstacle; /* what is missing and how to get it, or NULL */
    bool has_device;      /* even if there is an obstacle */
    const char *make;
    WordList variables; /* for make, as NAME=VALUE */
    uint64_t key;       /* of all that affects what is built */
} Toolchain;

Toolchain find_toolchain(Arena *arena, Backend backend, const char *cache, int device);
