/* What the host and the SIMT kernels agree on, beyond the context. */
#pragma once

#include "runtime/portable/context.h"

enum { SNN_BLOCK_SIZE = 128 };

/* An argument of every kernel. */
typedef struct {
    SnnChunkHeader header; /* for the kernel that begins a chunk */
    uint64_t other_chunk;  /* likewise */
    uint32_t lanes;        /* threads that share a segment */
    uint32_t teams;        /* of that many threads, in the launch */
} SnnLaunch;

/* An event to deliver: its row, and the first cell of the slot that a delay of 0 reaches. */
typedef struct __attribute__((aligned(16))) {
    uint64_t begin;
    uint32_t length, base;
} SnnQueuedRow;

/* The work pool starts with this, and the rows follow. A round counts its rows in the entry for its parity, and its
 * delivery clears the other. */
typedef struct {
    uint32_t counts[2];
    uint32_t padding[30];
} SnnRowQueue;
