/* Reads columns of numbers from CSV text with a header row. Only the columns that are asked for need hold numbers. */
#pragma once

#include "runtime/data/csv_layout.h"
#include "runtime/data/data.h"

typedef struct {
    SnnCsvLayout layout;
    const SnnDataText *names;
    /* Which decimal marks the file uses beyond doubt. They are looked for when a number first needs them. */
    bool knows_marks, has_decimal_point, has_decimal_comma;
} SnnCsv;

/* Finds the header, and adds each column's name to `names`. Both `text` and `names` must outlive `csv`. */
bool snn_open_csv(SnnCsv *csv, const char *text, SnnBuffer *names, const SnnDataReport *report);
/* Sets the rank and shape of `array`, and adds its doubles to `values`. */
bool snn_read_csv(SnnCsv *csv, size_t column, SnnDataArray *array, SnnBuffer *values, const SnnDataReport *report);
