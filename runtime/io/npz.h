/* What numpy.savez and savez_compressed write: a ZIP archive of NPY files. A member is unpacked when it is read. */
#pragma once

#include "runtime/io/data.h"
#include "runtime/io/report.h"

typedef struct {
    const SnnBuffer *content;
    SnnBuffer members;
} SnnNpz;

/* Adds each array's name to `names`. `content` must outlive `npz`. The caller frees `members`, after a failure too. */
bool snn_open_npz(SnnNpz *npz, const SnnBuffer *content, SnnBuffer *names, const SnnDataReport *report);
/* Sets the rank and shape of `array`, and adds its doubles to `values`. */
bool snn_read_npz(const SnnNpz *npz, size_t member, SnnDataArray *array, SnnBuffer *values,
                  const SnnDataReport *report);
