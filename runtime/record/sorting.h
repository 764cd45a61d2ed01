/* Sorts the keys of a log of events. */
#pragma once

#include "runtime/os/buffer.h"

#include <stdint.h>

typedef struct {
    const uint32_t *items;
    uint32_t count;
} SnnKeys;

/* Gives in order those keys that are at least `first` and below `end`. They lie in `room`, which grows as needed.
 * Without memory, the items are NULL. */
SnnKeys snn_sort_keys(SnnKeys keys, uint32_t first, uint32_t end, SnnBuffer *room);
