/* What this machine has to build and run a simulator with. */
#pragma once

#include "compiler/command/options.h"

#include <stdint.h>

typedef struct {
    Backend backend;
    const char *obstacle; /* what is missing and how to get it, or NULL */
    bool has_device;      /* even if there is an obstacle */
    const char *make;
    LIST(const char *) variables; /* for make, as NAME=VALUE */
    uint64_t key;                 /* of all that affects what is built */
} Toolchain;

/* The path of the program that a shell would run, or NULL. */
const char *find_program(Arena *arena, const char *name);
Toolchain find_toolchain(Arena *arena, Backend backend, const char *cache, int device);
