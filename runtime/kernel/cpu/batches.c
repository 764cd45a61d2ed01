#include "runtime/kernel/cpu/batches.h"

#include "runtime/kernel/cpu/lanes.h"
#include "runtime/kernel/cpu/philox.h"

#include <string.h>

static void fill_words_plain(SnnBatch *batch, uint64_t key, uint64_t element, int64_t step) {
    for (uint32_t index = 0; index < SNN_BATCH_LENGTH; index++) {
        SnnBlock block = snn_stream_block(snn_stream(key, element + index, step, 0));
        batch->a[index] = block.a;
        batch->b[index] = block.b;
    }
}

#ifdef __x86_64__

#define DEFINE_FILL_WORDS(isa, lanes)                                                                                  \
    __attribute__((target(#isa))) static void fill_words_##isa(SnnBatch *batch, uint64_t key, uint64_t element,        \
                                                               int64_t step) {                                         \
        typedef uint64_t Lanes __attribute__((vector_size(8 * (lanes))));                                              \
        Lanes zero = {0}, evens = zero;                                                                                \
        for (uint64_t lane = 0; lane < (lanes); lane++)                                                                \
            evens[lane] = element + 2 * lane;                                                                          \
        for (size_t done = 0; done < SNN_BATCH_LENGTH; done += (size_t)SNN_DRAW_VECTORS * (lanes)) {                   \
            Lanes blocks[SNN_DRAW_VECTORS][4];                                                                         \
            SNN_UNROLL                                                                                                 \
            for (size_t v = 0; v < SNN_DRAW_VECTORS; v++) {                                                            \
                blocks[v][0] = evens + done + (v / 2 * 2 * (lanes) + v % 2);                                           \
                blocks[v][1] = blocks[v][0] >> 32;                                                                     \
                blocks[v][2] = zero + (uint64_t)step;                                                                  \
                blocks[v][3] = blocks[v][2] >> 32;                                                                     \
            }                                                                                                          \
            SNN_PHILOX_IN_LANES(Lanes, blocks, key);                                                                   \
            SNN_UNROLL                                                                                                 \
            for (size_t v = 0; v < SNN_DRAW_VECTORS; v += 2) {                                                         \
                Lanes a = SNN_INTERLEAVE(blocks, v, 0), b = SNN_INTERLEAVE(blocks, v, 1);                              \
                memcpy(&batch->a[done + v * (lanes)], &a, sizeof a);                                                   \
                memcpy(&batch->b[done + v * (lanes)], &b, sizeof b);                                                   \
            }                                                                                                          \
        }                                                                                                              \
    }

DEFINE_FILL_WORDS(avx2, 4)
DEFINE_FILL_WORDS(avx512f, 8)
#endif

SNN_CLONED static void fill_normals(SnnBatch *batch) {
    for (uint32_t index = 0; index < SNN_BATCH_LENGTH; index++)
        batch->normals[index] = snn_normal_f32(batch->a[index]);
}

void snn_fill_batch(SnnBatch *batch, uint64_t key, uint64_t element, int64_t step, bool with_normals) {
    SNN_WIDEST(fill_words)(batch, key, element, step);
    if (with_normals)
        fill_normals(batch);
}
