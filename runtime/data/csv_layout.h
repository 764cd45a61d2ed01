/* Works out from the first rows of a CSV file what separates its cells and which row is its header. */
#pragma once

#include "runtime/data/csv_cells.h"

typedef struct {
    SnnCsvCursor header, body;
    size_t width; /* up to the last column that has a name */
} SnnCsvLayout;

bool snn_find_csv_layout(const char *text, SnnCsvLayout *layout, const SnnDataReport *report);
