/* The lowest layer of the CSV reader: cuts text into cells, and reads a cell as a number. Neither can fail. */
#pragma once

#include "runtime/io/report.h"

typedef struct {
    const char *at; /* in text that ends with a NUL */
    int64_t line;
    char separator; /* ' ' stands for any run of spaces and tabs */
} SnnCsvCursor;

typedef struct {
    SnnDataText text; /* without its quotes and the spaces around it */
    bool is_quoted, ends_row;
} SnnCsvCell;

SnnCsvCell snn_next_cell(SnnCsvCursor *cursor);
void snn_skip_line(SnnCsvCursor *cursor);
/* Of the row at the cursor, up to the last that is not empty. */
size_t snn_count_cells(SnnCsvCursor cursor);

/* NaN, NA and the like, or a spreadsheet's error value: #N/A, #DIV/0!, or #### for a number that does not fit. */
bool snn_is_missing_value(SnnDataText text);
/* Whether the line is nothing but '#', once or more. */
bool snn_is_rule_line(SnnCsvCursor cursor);
/* Whether the line starts with a '#' that is not part of an error value. A rule line is a comment. */
bool snn_is_comment_line(SnnCsvCursor cursor);

typedef enum { SNN_CELL_TEXT, SNN_CELL_NUMBER, SNN_CELL_TOO_LARGE, SNN_CELL_INEXACT_INTEGER } SnnCsvNumberKind;

typedef struct {
    SnnCsvNumberKind kind;
    double value;
    char mark;          /* the '.' or ',' that was taken as the decimal mark, if any */
    bool is_integer;    /* it is written as one */
    bool may_be_groups; /* as in 1,234, where the mark might as well separate thousands */
} SnnCsvNumber;

/* Besides decimals it knows inf, true and false. NaN, which tools write for a missing value, is text. */
SnnCsvNumber snn_cell_number(SnnDataText text);
/* Whether the text is digits and such marks as stand in or between numbers, like 1'234 or 5%. */
bool snn_resembles_number(SnnDataText text);
