/* Each separator is tried on a sample of rows, and the one that gives the most convincing table wins.
 *
 * The table begins at the first row that holds a number and is as wide as most such rows. The header is a row of text
 * above it that names all of its columns; titles and export details are narrower, or stand apart. Every row below the
 * header is data, so one that does not belong there is reported when it is read, never dropped. */
#include "runtime/data/csv_layout.h"

#include <string.h>

enum { SAMPLE_ROWS = 200 };

typedef struct {
    SnnCsvCursor start, end;
    size_t width;                  /* up to the last cell that is not empty */
    size_t cells, filled, numbers; /* counts of cells; a missing value stands for a number */
    SnnDataText first;
    bool is_comment;
    bool follows_gap;   /* an empty row or a comment is above it */
    bool counts_from_0; /* its cells after the first are 0, 1, 2, ... */
} Row;

typedef struct {
    Row rows[SAMPLE_ROWS];
    size_t count;
} Sample;

typedef struct {
    Row header;
    bool has_header, names_all_columns;
    size_t numbers;
    int64_t first_line; /* of the table; 0 if the file has no rows */
} Guess;

static Row read_row(SnnCsvCursor *cursor) {
    Row row = {.start = *cursor, .counts_from_0 = true};
    SnnCsvCell cell = {0};
    for (size_t column = 0; !cell.ends_row; column++) {
        cell = snn_next_cell(cursor);
        row.cells++;
        if (column == 0)
            row.first = cell.text;
        if (cell.text.length == 0)
            continue;
        SnnCsvNumber number = snn_cell_number(cell.text);
        row.width = column + 1;
        row.filled++;
        row.numbers += number.kind != SNN_CELL_TEXT || snn_is_missing_value(cell.text);
        row.counts_from_0 &= column == 0 || (number.kind == SNN_CELL_NUMBER && number.value == (double)(column - 1));
    }
    row.end = *cursor;
    return row;
}

/* Of a run of comments only the last is kept, as only that might be a header. */
static void take_sample(SnnCsvCursor cursor, Sample *sample) {
    bool follows_gap = false;
    for (sample->count = 0; *cursor.at != '\0' && sample->count < SAMPLE_ROWS;) {
        bool is_comment = snn_is_comment_line(cursor), is_rule = snn_is_rule_line(cursor);
        cursor.at += is_comment;
        Row row = read_row(&cursor);
        row.is_comment = is_comment;
        row.follows_gap = follows_gap;
        follows_gap = is_comment || row.filled == 0;
        if (row.filled == 0 || is_rule)
            continue;
        if (is_comment && sample->count > 0 && sample->rows[sample->count - 1].is_comment)
            sample->count--;
        sample->rows[sample->count++] = row;
    }
}

static bool has_numbers(const Row *row) { return row->numbers > 0 && !row->is_comment; }

/* The last row of the commonest width among those with numbers, or NULL if there are none. */
static const Row *typical_row(const Sample *sample) {
    const Row *typical = NULL, *end = sample->rows + sample->count;
    size_t most = 0;
    for (const Row *row = sample->rows; row < end; row++) {
        size_t alike = 0;
        for (const Row *other = sample->rows; other < end; other++)
            alike += has_numbers(other) && other->width == row->width;
        if (has_numbers(row) && alike >= most) {
            most = alike;
            typical = row;
        }
    }
    return typical;
}

/* An index column has no name. */
static bool names_all_columns(const Row *row, const Row *typical) {
    return row->width >= typical->width && row->filled + (row->first.length == 0) >= typical->filled;
}

static const Row *find_text_header(const Row *first, const Row *table, const Row *typical) {
    const Row *header = NULL;
    for (const Row *row = first; row < table; row++) {
        if (row->is_comment || row->numbers > 0 || !names_all_columns(row, typical))
            continue;
        /* Rows that look like data rule out that an earlier header was only a title. */
        if (header == NULL || row->follows_gap)
            header = row;
        if (row + 1 < table && has_numbers(row + 1) && snn_cell_number(row[1].first).kind != SNN_CELL_TEXT)
            break;
    }
    return header;
}

/* Columns may be named by numbers, as in "time,10,20" or in the ",0,1" of pandas. Under a comment that would do as a
 * header, such a row may as well be faulty data. */
static bool is_numbered_header(const Row *row, const Sample *sample) {
    const Row *end = sample->rows + sample->count;
    if (row > sample->rows && row[-1].is_comment && row[-1].width == row->width && row[-1].numbers == 0)
        return false;
    if (row->first.length == 0)
        return row->counts_from_0;
    return row + 1 < end && snn_cell_number(row->first).kind == SNN_CELL_TEXT && !snn_is_missing_value(row->first) &&
           snn_cell_number(row[1].first).kind != SNN_CELL_TEXT;
}

/* For want of a proper header: the row of text that the first numbers follow. */
static const Row *find_row_above_numbers(const Sample *sample) {
    const Row *row = sample->rows;
    while (!has_numbers(row))
        row++;
    return row > sample->rows ? row - 1 : NULL;
}

/* In a sample without numbers, the first of the widest rows. */
static const Row *find_widest_row(const Sample *sample) {
    const Row *widest = NULL;
    for (const Row *row = sample->rows; row < sample->rows + sample->count; row++)
        if (widest == NULL || (!row->is_comment && (widest->is_comment || row->filled > widest->filled)))
            widest = row;
    return widest;
}

static Guess guess_layout(SnnCsvCursor cursor) {
    Sample sample = {0};
    take_sample(cursor, &sample);
    const Row *typical = typical_row(&sample), *table = sample.rows, *end = sample.rows + sample.count;
    if (typical == NULL) {
        const Row *widest = find_widest_row(&sample);
        return widest == NULL ? (Guess){0} : (Guess){.header = *widest, .has_header = true};
    }
    while (!has_numbers(table) || table->width < typical->width)
        table++;
    const Row *header = find_text_header(sample.rows, table, typical);
    if (header == NULL)
        header = is_numbered_header(table, &sample) ? table : find_row_above_numbers(&sample);
    Guess guess = {.first_line = table->start.line};
    for (const Row *row = table; row < end; row++)
        guess.numbers += row->numbers;
    if (header != NULL) {
        guess.header = *header;
        guess.names_all_columns = names_all_columns(header, typical);
        /* numpy.savetxt writes its header as a comment. */
        guess.has_header = guess.names_all_columns || !header->is_comment;
    }
    return guess;
}

static bool splits_header(const Guess *guess) {
    return guess->numbers > 0 && guess->has_header && guess->header.cells > 1;
}

/* A header that the separator splits is the best sign, then one that fits the rows, then many numbers. Under a single
 * name, 0,5 is one number; but rows of numbers without any header must not pass for a single column. */
static bool is_better(const Guess *guess, const Guess *best) {
    if (splits_header(guess) != splits_header(best))
        return splits_header(guess);
    if (guess->has_header && best->has_header) {
        if (guess->names_all_columns != best->names_all_columns)
            return guess->names_all_columns;
        if (best->names_all_columns && !splits_header(best))
            return false;
    }
    if (guess->numbers != best->numbers)
        return guess->numbers > best->numbers;
    return guess->header.width > best->header.width;
}

/* The line of a row that has only numbers with spaces between them, as numpy.savetxt writes by default, or 0. */
static int64_t find_spaced_numbers(SnnCsvCursor cursor) {
    Sample sample = {0};
    cursor.separator = ' ';
    take_sample(cursor, &sample);
    for (const Row *row = sample.rows; row < sample.rows + sample.count; row++)
        if (has_numbers(row) && row->numbers == row->filled && row->filled > 1)
            return row->start.line;
    return 0;
}

/* Excel takes a first line such as "sep=;" to state the separator. */
static bool read_stated_separator(SnnCsvCursor *cursor) {
    const char *at = cursor->at + (*cursor->at == '"');
    if (strnlen(at, 5) < 5 || !snn_data_text_is_any_case((SnnDataText){at, 4}, "sep=") || strchr("\r\n\" ", at[4]))
        return false;
    cursor->separator = at[4];
    snn_skip_line(cursor);
    return true;
}

bool snn_find_csv_layout(const char *text, SnnCsvLayout *layout, const SnnDataReport *report) {
    SnnCsvCursor cursor = {.at = text, .line = 1, .separator = ';'};
    const char *others = read_stated_separator(&cursor) ? "" : "\t,|";
    Guess best = guess_layout(cursor);
    for (; *others != '\0'; others++) {
        cursor.separator = *others;
        Guess guess = guess_layout(cursor);
        if (is_better(&guess, &best))
            best = guess;
    }
    int64_t spaced_line = best.numbers == 0 ? find_spaced_numbers(cursor) : 0;
    if (spaced_line > 0)
        return SNN_DATA_FAIL(report, spaced_line,
                             "it has spaces between digits; put ',', ';' or a tab between columns (in numpy.savetxt, "
                             "delimiter=','), and write numbers without thousands separators");
    if (!best.has_header && best.first_line == 0)
        return SNN_DATA_FAIL(report, 0, "it is empty");
    if (!best.has_header)
        return SNN_DATA_FAIL(report, best.first_line,
                             "the numbers begin without a header; add a first row that names each column");
    *layout = (SnnCsvLayout){best.header.start, best.header.end, best.header.width};
    return true;
}
