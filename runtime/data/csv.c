/* Each read is one pass over the rows, which keeps nothing but the numbers. What might be misread is an error. */
#include "runtime/data/csv.h"

#include <string.h>

typedef struct {
    SnnCsv *csv;
    size_t first, end; /* the columns that are read */
    SnnBuffer *values;
    int64_t rows, line;
    const SnnDataReport *report;
} Reader;

bool snn_open_csv(SnnCsv *csv, const char *text, SnnBuffer *names, const SnnDataReport *report) {
    *csv = (SnnCsv){0};
    if (!snn_find_csv_layout(text, &csv->layout, report))
        return false;
    SnnDataText *name = snn_buffer_extend(names, csv->layout.width * sizeof *name);
    if (name == NULL)
        return SNN_DATA_NO_MEMORY(report);
    SnnCsvCursor cursor = csv->layout.header;
    for (size_t column = 0; column < csv->layout.width; column++)
        name[column] = snn_next_cell(&cursor).text;
    csv->names = name;
    return true;
}

/* ---- Decimal marks ---- */

/* Among the rows a comment needs its space, in case of an error value that we do not know. In a single column, a line
 * of #### may be a value. */
static bool is_comment(SnnCsvCursor cursor, size_t width) {
    if (width == 1 && snn_is_rule_line(cursor) && cursor.at[1] == '#')
        return false;
    return snn_is_comment_line(cursor) && strchr(" #\r\n", cursor.at[1]) != NULL;
}

static void find_decimal_marks(SnnCsv *csv) {
    csv->knows_marks = true;
    for (SnnCsvCursor cursor = csv->layout.body; *cursor.at != '\0';) {
        if (is_comment(cursor, csv->layout.width)) {
            snn_skip_line(&cursor);
            continue;
        }
        SnnCsvNumber number = snn_cell_number(snn_next_cell(&cursor).text);
        csv->has_decimal_point |= number.mark == '.' && !number.may_be_groups;
        csv->has_decimal_comma |= number.mark == ',' && !number.may_be_groups;
    }
}

/* Whether the mark in a number such as 1.234 is shown to be decimal by the rest of the file. */
static bool is_decimal_mark(SnnCsv *csv, char mark) {
    bool is_plain_csv = csv->layout.body.separator == ',' || csv->layout.width == 1;
    if (!csv->knows_marks)
        find_decimal_marks(csv);
    if (mark == ',')
        return csv->has_decimal_comma && !csv->has_decimal_point;
    if (is_plain_csv)
        return csv->has_decimal_point || !csv->has_decimal_comma;
    return csv->has_decimal_point && !csv->has_decimal_comma;
}

/* ---- Cells ---- */

static const char *explain_text(const Reader *reader, SnnDataText text) {
    if (snn_is_missing_value(text))
        return "stands for a missing value; put a number there, or remove the row";
    size_t digits = 0, marks = 0;
    for (size_t i = 0; i < text.length; i++) {
        digits += text.start[i] >= '0' && text.start[i] <= '9';
        marks += strchr("+-.,'_ \u00a0\u202f\u2019", text.start[i]) != NULL;
    }
    if (digits > 1 && digits + marks == text.length)
        return "is not a number; write numbers without thousands separators, and put ',', ';' or a tab between columns";
    if (digits == 0 && reader->rows == 0)
        return "is not a number; if the row is a title or gives units, start it with '# '";
    return "is not a number";
}

/* Why a cell cannot be used, or NULL if it can. */
static const char *find_fault(const Reader *reader, const SnnCsvCell *cell, const SnnCsvNumber *number) {
    switch (number->kind) {
    case SNN_CELL_TEXT: return explain_text(reader, cell->text);
    case SNN_CELL_TOO_LARGE: return "is too large for a double";
    case SNN_CELL_INEXACT_INTEGER:
        return "is an integer that a double cannot hold exactly; add '.0' to have it rounded";
    case SNN_CELL_NUMBER: break;
    }
    if (number->may_be_groups && !is_decimal_mark(reader->csv, number->mark))
        return "may be a decimal or have a thousands separator; add a 0 after a decimal, or remove the separator";
    return NULL;
}

static bool read_cell(Reader *reader, const SnnCsvCell *cell, size_t column, double *value) {
    SnnCsvNumber number = snn_cell_number(cell->text);
    const char *fault = find_fault(reader, cell, &number);
    *value = number.value;
    if (fault == NULL)
        return true;
    SnnDataExcerpt name = snn_data_excerpt(reader->csv->names[column]);
    if (cell->text.length == 0)
        return SNN_DATA_FAIL(reader->report, reader->line, "the cell in column %zu, '%s', is empty", column + 1,
                             name.text);
    return SNN_DATA_FAIL(reader->report, reader->line, "'%s' in column '%s' %s", snn_data_excerpt(cell->text).text,
                         name.text, fault);
}

/* ---- Rows ---- */

/* Skips a comment or a row of empty cells. In a single column, "" is how tools write a missing value. */
static bool skip_empty_row(SnnCsvCursor *cursor, size_t width) {
    if (is_comment(*cursor, width)) {
        snn_skip_line(cursor);
        return true;
    }
    SnnCsvCursor after = *cursor;
    for (SnnCsvCell cell = {0}; !cell.ends_row;) {
        cell = snn_next_cell(&after);
        if (cell.text.length > 0 || (cell.is_quoted && width == 1))
            return false;
    }
    *cursor = after;
    return true;
}

static bool read_row(Reader *reader, SnnCsvCursor *cursor) {
    size_t width = reader->csv->layout.width, column = 0;
    double *values = snn_buffer_extend(reader->values, (reader->end - reader->first) * sizeof *values);
    if (values == NULL)
        return SNN_DATA_NO_MEMORY(reader->report);
    reader->line = cursor->line;
    for (SnnCsvCell cell = {0}; !cell.ends_row; column++) {
        cell = snn_next_cell(cursor);
        if (column == 0 && snn_data_text_is_any_case(cell.text, "total"))
            return SNN_DATA_FAIL(reader->report, reader->line, "a row of totals would be read as data; remove it");
        if (column >= width && cell.text.length > 0)
            return SNN_DATA_FAIL(reader->report, reader->line, "'%s' is in column %zu, but the header names only %zu",
                                 snn_data_excerpt(cell.text).text, column + 1, width);
        if (column >= reader->first && column < reader->end && !read_cell(reader, &cell, column, values++))
            return false;
    }
    if (column < width)
        return SNN_DATA_FAIL(reader->report, reader->line, "the row ends after %zu of the header's %zu columns", column,
                             width);
    reader->rows++;
    return true;
}

/* pandas and R write row labels in a first column without a name. pandas names it when it reads the file back. */
static size_t count_index_columns(const SnnCsv *csv) {
    size_t count = 0;
    while (count + 1 < csv->layout.width &&
           (csv->names[count].length == 0 || snn_data_text_is(csv->names[count], "Unnamed: 0")))
        count++;
    return count;
}

bool snn_read_csv(SnnCsv *csv, size_t column, SnnDataArray *array, SnnBuffer *values, const SnnDataReport *report) {
    Reader reader = {.csv = csv, .values = values, .report = report};
    reader.first = column == SNN_ALL_COLUMNS ? count_index_columns(csv) : column;
    reader.end = column == SNN_ALL_COLUMNS ? csv->layout.width : column + 1;
    for (SnnCsvCursor cursor = csv->layout.body; *cursor.at != '\0';)
        if (!skip_empty_row(&cursor, csv->layout.width) && !read_row(&reader, &cursor))
            return false;
    array->shape[array->rank++] = reader.rows;
    if (reader.end - reader.first > 1)
        array->shape[array->rank++] = (int64_t)(reader.end - reader.first);
    return true;
}
