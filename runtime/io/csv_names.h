/* Finds the names of columns in a line that is not a row of the table: a comment, or a header that is separated in its
 * own way. numpy.savetxt writes whatever header it is given. Each search leaves `names` alone if it fails. */
#pragma once

#include "runtime/io/csv_cells.h"

typedef struct {
    SnnCsvCursor cursor; /* at the first */
    size_t count;
    bool is_list;    /* they are quoted items of a Python list */
    char joined[32]; /* the third name, if the list has it letter by letter */
} SnnCsvNames;

SnnDataText snn_next_name(SnnCsvNames *names);

/* Whether some separator cuts the line into `count` names. */
bool snn_fit_csv_names(SnnCsvCursor line, size_t count, SnnCsvNames *names);
/* The last comment above `body` that does so. */
bool snn_find_commented_names(const char *text, SnnCsvCursor body, size_t count, SnnCsvNames *names);
/* A comment above `body` in PyNN's form, # columns = ['i', 'j'], with `count` names or, for SNN_ALL_COLUMNS, any. */
bool snn_find_listed_names(const char *text, SnnCsvCursor body, size_t count, SnnCsvNames *names);
