/* Philox in the vectors of x86-64. Left to themselves, compilers spend most of it on shuffles, so each word gets a
 * 64-bit lane whose high half is never read. Vectors come in pairs, one with the even blocks and one with the odd
 * blocks, which a shift then interleaves. */
#pragma once

#include "runtime/kernel/random.h"

#ifdef __x86_64__

/* The vectors of blocks that are in flight together. With fewer, the processor waits for its multiplications. */
#define SNN_DRAW_VECTORS 4

/* The full products of the low halves of all lanes. <immintrin.h> has this too, but is slow to compile. */
#define SNN_MULTIPLY_LANES(product, x, y) __asm__("vpmuludq %2, %1, %0" : "=v"(product) : "v"(x), "v"(y))

/* Turns `Lanes blocks[SNN_DRAW_VECTORS][4]` from counters into random words. */
#define SNN_PHILOX_IN_LANES(Lanes, blocks, key)                                                                        \
    SNN_UNROLL                                                                                                         \
    for (uint64_t round = 0; round < SNN_PHILOX_ROUNDS; round++) {                                                     \
        Lanes none = {0}, key_low = none + (key) + round * SNN_PHILOX_KEY_STEP_LOW;                                    \
        Lanes key_high = none + ((key) >> 32) + round * SNN_PHILOX_KEY_STEP_HIGH;                                      \
        SNN_UNROLL                                                                                                     \
        for (int v = 0; v < SNN_DRAW_VECTORS; v++) {                                                                   \
            Lanes from_a, from_c;                                                                                      \
            SNN_MULTIPLY_LANES(from_a, (blocks)[v][0], none + SNN_PHILOX_MULTIPLIER_A);                                \
            SNN_MULTIPLY_LANES(from_c, (blocks)[v][2], none + SNN_PHILOX_MULTIPLIER_C);                                \
            (blocks)[v][0] = from_c >> 32 ^ ((blocks)[v][1] ^ key_low);                                                \
            (blocks)[v][1] = from_c;                                                                                   \
            (blocks)[v][2] = from_a >> 32 ^ ((blocks)[v][3] ^ key_high);                                               \
            (blocks)[v][3] = from_a;                                                                                   \
        }                                                                                                              \
    }

/* One word of each block of the pair that begins at vector `v`, in the order of the blocks. */
#define SNN_INTERLEAVE(blocks, v, position) (((blocks)[v][position] & UINT32_MAX) | (blocks)[(v) + 1][position] << 32)

#define SNN_WIDEST(name)                                                                                               \
    (__builtin_cpu_supports("avx512f") ? name##_avx512f : __builtin_cpu_supports("avx2") ? name##_avx2 : name##_plain)
#else
#define SNN_WIDEST(name) name##_plain
#endif
