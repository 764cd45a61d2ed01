#include "runtime/cpu/batches.h"

#include "runtime/cpu/lanes.h"

SNN_CLONED static void fill(SnnBatch *batch, uint64_t key, uint64_t element, int64_t step, bool with_normals) {
    for (uint32_t index = 0; index < SNN_BATCH_LENGTH; index++) {
        SnnBlock block = snn_stream_block(snn_stream(key, element + index, step, 0));
        batch->a[index] = block.a;
        batch->b[index] = block.b;
    }
    if (!with_normals)
        return;
    for (uint32_t index = 0; index < SNN_BATCH_LENGTH; index++)
        batch->normals[index] = snn_normal_f32(batch->a[index]);
}

void snn_fill_batch(SnnBatch *batch, uint64_t key, uint64_t element, int64_t step, bool with_normals) {
    fill(batch, key, element, step, with_normals);
}
