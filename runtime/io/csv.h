/* Reads columns of numbers from a table in text. Only the columns that are asked for need hold numbers. */
#pragma once

#include "runtime/io/csv_layout.h"
#include "runtime/io/data.h"

typedef struct {
    SnnCsvLayout layout;
    const SnnDataText *names;
    int64_t names_line;
    size_t index_columns; /* the first ones, which label the rows and are no part of the whole */
    /* Which decimal marks the file uses beyond doubt, and whether all rows have equally many integers. They are looked
     * for when a number first needs them. */
    bool knows_marks, has_decimal_point, has_decimal_comma, is_regular;
    char warning[1024]; /* a file gets only one */
} SnnCsv;

/* Finds the header, and adds each column's name to `names`. Both `text` and `names` must outlive `csv`. */
bool snn_open_csv(SnnCsv *csv, const char *text, SnnBuffer *names, const SnnDataReport *report);
/* f0, f1, ... are the columns of the whole, as NumPy calls fields without a name. */
bool snn_find_csv_position(const SnnCsv *csv, const char *name, size_t *column);
/* Sets the rank, shape and warning of `array`, and adds its doubles to `values`. */
bool snn_read_csv(SnnCsv *csv, size_t column, SnnDataArray *array, SnnBuffer *values, const SnnDataReport *report);
