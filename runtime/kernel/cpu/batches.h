/* The draws of the static table, with the results of the functions that they are named after.
 *
 * A loop over a row does not vectorise, but most of its time goes to draws for one element after another. So each place
 * that draws has a batch, and once it has asked for two elements in a row, the next ones are drawn together. */
#pragma once

#include "runtime/kernel/distributions.h"
#include "runtime/kernel/sampling.h"

enum { SNN_BATCH_LENGTH = 64 };

/* Starts as zeros. */
typedef struct {
    SnnStream first;
    uint64_t count; /* of what is drawn: none or all */
    uint64_t next;  /* the element after the last one that was asked for */
    _Alignas(64) uint32_t a[SNN_BATCH_LENGTH], b[SNN_BATCH_LENGTH];
    float normals[SNN_BATCH_LENGTH];
} SnnBatch;

void snn_fill_batch(SnnBatch *batch, uint64_t key, uint64_t element, int64_t step, bool with_normals);

/* Whether the batch has the stream's first block, which is then at `index`. */
SNN_FUNCTION bool snn_look_up(SnnBatch *batch, SnnStream stream, bool with_normals, uint64_t *index) {
    bool is_alike = stream.key == batch->first.key && stream.step == batch->first.step;
    bool follows = is_alike && stream.element == batch->next;
    batch->next = stream.element + 1;
    *index = stream.element - batch->first.element;
    if (__builtin_expect(is_alike && *index < batch->count, 1))
        return true;
    *index = 0;
    batch->first = stream;
    batch->count = follows ? SNN_BATCH_LENGTH : 0;
    if (follows)
        snn_fill_batch(batch, stream.key, stream.element, stream.step, with_normals);
    return follows;
}

SNN_FUNCTION uint32_t snn_pick_batched(SnnBatch *batch, uint64_t key, uint32_t row, uint32_t ordinal, uint32_t count) {
    uint64_t index = 0;
    if (!snn_look_up(batch, snn_pick_stream(key, row, ordinal), false, &index))
        return snn_pick(key, row, ordinal, count);
    return snn_pick_by_words(batch->a[index], batch->b[index], count);
}

SNN_FUNCTION double snn_draw_uniform_batched(SnnBatch *batch, SnnStream stream, bool fine) {
    uint64_t index = 0;
    if (!snn_look_up(batch, stream, false, &index))
        return snn_draw_uniform(stream, fine);
    return fine ? snn_uniform_f64(batch->a[index], batch->b[index]) : (double)snn_uniform_f32(batch->a[index]);
}

SNN_FUNCTION double snn_draw_normal_batched(SnnBatch *batch, SnnStream stream, bool fine) {
    uint64_t index = 0;
    return !fine && snn_look_up(batch, stream, true, &index) ? batch->normals[index] : snn_draw_normal(stream, fine);
}

SNN_FUNCTION double snn_draw_truncated_normal_batched(SnnBatch *batch, SnnStream stream, bool fine, double mean,
                                                      double sd, double low, double high) {
    double x = mean + sd * snn_draw_normal_batched(batch, stream, fine);
    return x >= low && x <= high ? x : snn_redraw_truncated_normal(stream, fine, mean, sd, low, high);
}
