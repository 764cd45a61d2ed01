/* Works out from the first rows of a table what separates its cells, and which line, if any, names its columns. */
#pragma once

#include "runtime/io/csv_names.h"

#define SNN_PANDAS_HEADER_DOUBT                                                                                        \
    "the first row counts from 0, so it may be the header that pandas gives to columns without names; if it is, "      \
    "replace it with names, and if it is data, put names or a comment above it"

typedef struct {
    SnnCsvNames names; /* either none, or `width` of them */
    SnnCsvCursor body;
    size_t width;
    bool may_start_with_names; /* the first row is 0, 1, 2, ... and only integers follow; it is read as data */
} SnnCsvLayout;

bool snn_find_csv_layout(const char *text, SnnCsvLayout *layout, const SnnDataReport *report);
