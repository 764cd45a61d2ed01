/* Asks the NVIDIA driver about a card. */
#pragma once

#include "support/arena.h"

typedef struct {
    const char *obstacle; /* or NULL if it can be used */
    int capability;       /* 90 for sm_90 */
} Gpu;

Gpu find_gpu(Arena *arena, const char *cache, int device);
