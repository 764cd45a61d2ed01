/* Each read is one pass over the rows, which keeps nothing but the numbers. What might be misread is an error. */
#include "runtime/io/csv.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    SnnCsv *csv;
    size_t first, end; /* the columns that are read */
    bool is_whole;
    SnnBuffer *values;
    double *labels; /* of the row before, in each index column */
    int64_t rows, line;
    int64_t longer_rows; /* those that end in empty cells */
    const SnnDataReport *report;
    SnnDataReport warning;
} Reader;

/* pandas and R write row labels in a first column without a name. pandas names it when it reads the file back. */
static bool is_index_name(SnnDataText name) {
    static const char prefix[] = "Unnamed: 0";
    return name.length == 0 || (name.length >= strlen(prefix) && memcmp(name.start, prefix, strlen(prefix)) == 0);
}

bool snn_open_csv(SnnCsv *csv, const char *text, SnnBuffer *names, const SnnDataReport *report) {
    *csv = (SnnCsv){0};
    if (!snn_find_csv_layout(text, &csv->layout, report))
        return false;
    SnnCsvNames header = csv->layout.names;
    SnnDataText *name = snn_buffer_extend(names, header.count * sizeof *name);
    if (name == NULL)
        return SNN_DATA_NO_MEMORY(report);
    csv->names = name;
    csv->names_line = header.cursor.line;
    for (size_t column = 0; column < header.count; column++)
        name[column] = snn_next_name(&header);
    if (header.joined[0] != '\0')
        name[2] = (SnnDataText){csv->layout.names.joined, strlen(header.joined)};
    while (csv->index_columns + 1 < header.count && is_index_name(name[csv->index_columns]))
        csv->index_columns++;
    return true;
}

bool snn_find_csv_position(const SnnCsv *csv, const char *name, size_t *column) {
    if (name[0] != 'f' || name[1] == '\0' || name[1 + strspn(name + 1, "0123456789")] != '\0')
        return false;
    unsigned long position = strtoul(name + 1, NULL, 10);
    *column = csv->index_columns + position;
    return position < csv->layout.width - csv->index_columns;
}

/* ---- Decimal marks ---- */

/* Among the rows a comment needs its space or must be words, in case of an error value that we do not know. In a single
 * column, a line of #### may be a value. */
static bool is_comment(SnnCsvCursor cursor, size_t width) {
    if (!snn_is_comment_line(cursor) || (width == 1 && snn_is_rule_line(cursor) && cursor.at[1] == '#'))
        return false;
    return strchr(" \t#\r\n", cursor.at[1]) != NULL ||
           (strcspn(cursor.at, "0123456789\r\n") == strcspn(cursor.at, "\r\n") &&
            strcspn(cursor.at, "abcdefghijklmnopqrstuvwxyz\r\n") < strcspn(cursor.at, "\r\n"));
}

static void find_decimal_marks(SnnCsv *csv) {
    csv->knows_marks = csv->is_regular = true;
    size_t usual_integers = SIZE_MAX;
    for (SnnCsvCursor cursor = csv->layout.body; *cursor.at != '\0';) {
        if (is_comment(cursor, csv->layout.width)) {
            snn_skip_line(&cursor);
            continue;
        }
        size_t numbers = 0, integers = 0;
        for (SnnCsvCell cell = {0}; !cell.ends_row;) {
            cell = snn_next_cell(&cursor);
            SnnCsvNumber number = snn_cell_number(cell.text);
            numbers += number.kind != SNN_CELL_TEXT;
            integers += number.is_integer;
            csv->has_decimal_point |= number.mark == '.' && !number.may_be_groups;
            csv->has_decimal_comma |= number.mark == ',' && !number.may_be_groups;
        }
        if (numbers > 0) {
            csv->is_regular &= usual_integers == SIZE_MAX || integers == usual_integers;
            usual_integers = integers;
        }
    }
}

/* Whether the mark in a number such as 1.234 is shown to be decimal by the rest of the file. A format such as NEST's
 * "%.3f" leaves no integers among its decimals. Semicolons are from where points separate thousands. */
static bool is_decimal_mark(SnnCsv *csv, char mark) {
    char separator = csv->layout.body.separator;
    if (!csv->knows_marks)
        find_decimal_marks(csv);
    if (mark == ',')
        return csv->has_decimal_comma && !csv->has_decimal_point;
    if (separator == ',' || separator == ' ' || csv->layout.width == 1)
        return csv->has_decimal_point || !csv->has_decimal_comma;
    return (csv->has_decimal_point || (csv->is_regular && separator != ';')) && !csv->has_decimal_comma;
}

/* ---- Cells ---- */

static const char *explain_text(const Reader *reader, SnnDataText text) {
    if (snn_is_missing_value(text))
        return "stands for a missing value; put a number there, or remove the row";
    if (snn_resembles_number(text))
        return "is not a number; write numbers without thousands separators or other signs, and put the same "
               "separator between all columns";
    if (reader->rows == 0 || strcspn(text.start, "0123456789") >= text.length)
        return "is not a number; if the row is a title or a remark or gives units, start it with '# '";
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
    SnnDataExcerpt name;
    if (reader->csv->layout.names.count > 0)
        name = snn_data_excerpt(reader->csv->names[column]);
    else
        (void)snprintf(name.text, sizeof name.text, "f%zu", column);
    if (cell->text.length == 0)
        return SNN_DATA_FAIL(reader->report, reader->line, "the cell in column %zu, '%s', is empty", column + 1,
                             name.text);
    return SNN_DATA_FAIL(reader->report, reader->line, "'%s' in column '%s' %s", snn_data_excerpt(cell->text).text,
                         name.text, fault);
}

/* Rows are read in the file's order, which is not what the labels of a sorted or filtered table say. */
static bool check_label(Reader *reader, const SnnCsvCell *cell, size_t column) {
    SnnCsvNumber label = snn_cell_number(cell->text);
    double before = reader->labels[column];
    reader->labels[column] = label.kind == SNN_CELL_NUMBER ? label.value : NAN;
    if (reader->rows == 0 || label.kind != SNN_CELL_NUMBER)
        return true;
    bool goes_back = label.value < before, skips = label.is_integer && label.value > before + 1;
    bool is_refused = goes_back && reader->is_whole;
    if (is_refused || ((goes_back || (skips && reader->is_whole)) && reader->csv->warning[0] == '\0'))
        snn_data_error(is_refused ? reader->report : &reader->warning, reader->line,
                       "the index in column %zu %s: '%s' follows %.15g, and rows count by their place in the file; "
                       "sort by the index, name it to make it a column, or save without it (in pandas, index=False)",
                       column + 1, goes_back ? "is out of order" : "has a gap", snn_data_excerpt(cell->text).text,
                       before);
    return !is_refused;
}

/* ---- Rows ---- */

/* Files that were joined, such as those of NEST's threads, repeat their header. */
static bool repeats_header(SnnCsvCursor cursor, const SnnCsvNames *names) {
    const char *header = names->cursor.at;
    if (names->count == 0 || *cursor.at != *header)
        return false;
    size_t length = strcspn(cursor.at, "\r\n");
    return strncmp(cursor.at, header, length) == 0 && strchr("\r\n", header[length]) != NULL;
}

/* Skips a comment, a header or a row of empty cells. In a single column, "" is how tools write a missing value. */
static bool skip_empty_row(SnnCsvCursor *cursor, const SnnCsvLayout *layout) {
    size_t width = layout->width;
    if (is_comment(*cursor, width) || repeats_header(*cursor, &layout->names)) {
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

static bool explain_width(const Reader *reader, SnnCsvCursor row) {
    const SnnCsvLayout *layout = &reader->csv->layout;
    SnnDataExcerpt text = snn_data_excerpt((SnnDataText){row.at, strcspn(row.at, "\r\n")});
    size_t cells = snn_count_cells(row);
    return SNN_DATA_FAIL(
        reader->report, reader->line,
        "the row '%s' has %zu column%s, but %s %zu; if a line is a title or a remark, start it with '# '", text.text,
        cells, cells == 1 ? "" : "s", layout->names.count > 0 ? "the header names" : "most rows have", layout->width);
}

static bool read_row(Reader *reader, SnnCsvCursor *cursor) {
    size_t width = reader->csv->layout.width, column = 0;
    double *values = snn_buffer_extend(reader->values, (reader->end - reader->first) * sizeof *values);
    if (values == NULL)
        return SNN_DATA_NO_MEMORY(reader->report);
    reader->line = cursor->line;
    SnnCsvCursor start = *cursor;
    for (SnnCsvCell cell = {0}; !cell.ends_row; column++) {
        cell = snn_next_cell(cursor);
        if (column == 0 && snn_data_text_is_any_case(cell.text, "total"))
            return SNN_DATA_FAIL(reader->report, reader->line, "a row of totals would be read as data; remove it");
        if (column >= width && cell.text.length > 0)
            return explain_width(reader, start);
        if (column < reader->csv->index_columns && !check_label(reader, &cell, column))
            return false;
        if (column >= reader->first && column < reader->end && !read_cell(reader, &cell, column, values++))
            return false;
    }
    if (column < width)
        return explain_width(reader, start);
    reader->rows++;
    reader->longer_rows += column > width;
    return true;
}

/* Without a header, a separator at the end of every row may as well be a column of missing values. NEST 2 ends its rows
 * with a tab, so that gets only a warning. */
static bool check_last_column(const Reader *reader) {
    const SnnCsvLayout *layout = &reader->csv->layout;
    char separator = layout->body.separator;
    if (!reader->is_whole || layout->names.count > 0 || separator == ' ' || reader->rows == 0 ||
        reader->longer_rows < reader->rows)
        return true;
    snn_data_error(separator == '\t' ? &reader->warning : reader->report, reader->line,
                   "column %zu is empty in every row, or each ends in a separator; fill that column or remove it, put "
                   "names above the others, or read them as f0, f1 and so on",
                   layout->width + 1);
    return separator == '\t';
}

static bool read_rows(Reader *reader) {
    const SnnCsvLayout *layout = &reader->csv->layout;
    for (SnnCsvCursor cursor = layout->body; *cursor.at != '\0';)
        if (!skip_empty_row(&cursor, layout) && !read_row(reader, &cursor))
            return false;
    if (layout->may_start_with_names)
        snn_data_error(&reader->warning, 1, "it is read as data, but " SNN_PANDAS_HEADER_DOUBT);
    return check_last_column(reader);
}

bool snn_read_csv(SnnCsv *csv, size_t column, SnnDataArray *array, SnnBuffer *values, const SnnDataReport *report) {
    Reader reader = {.csv = csv, .is_whole = column == SNN_ALL_COLUMNS, .values = values, .report = report};
    reader.warning = (SnnDataReport){report->path, csv->warning, sizeof csv->warning};
    reader.first = reader.is_whole ? csv->index_columns : column;
    reader.end = reader.is_whole ? csv->layout.width : column + 1;
    reader.labels = calloc(csv->index_columns + 1, sizeof *reader.labels);
    bool has_warned = csv->warning[0] != '\0';
    bool is_read = reader.labels != NULL ? read_rows(&reader) : SNN_DATA_NO_MEMORY(report);
    free(reader.labels);
    array->warning = !has_warned && csv->warning[0] != '\0' ? csv->warning : NULL;
    array->shape[array->rank++] = reader.rows;
    if (reader.end - reader.first > 1)
        array->shape[array->rank++] = (int64_t)(reader.end - reader.first);
    return is_read;
}
