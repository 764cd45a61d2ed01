/* Cells follow RFC 4180, but lines may end in any way, and a quote that does not enclose a whole cell is plain text. */
#include "runtime/io/csv_cells.h"

#include "runtime/abi/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* ---- Cells ---- */

/* "\r\r\n" is what a program leaves that writes "\r\n" to a text stream on Windows. */
static size_t line_end_length(const char *at) {
    if (at[0] != '\r')
        return at[0] == '\n';
    if (at[1] == '\r' && at[2] == '\n')
        return 3;
    return at[1] == '\n' ? 2 : 1;
}

static bool ends_cell(char character, char separator) {
    return character == separator || character == '\n' || character == '\r' || character == '\0' ||
           (character == '\t' && separator == ' ');
}

static bool is_no_break_space(const char *at) { return at[0] == '\xc2' && at[1] == '\xa0'; }

static const char *skip_spaces(const char *at, char separator) {
    while (*at == ' ' || (*at == '\t' && separator != '\t') || is_no_break_space(at))
        at += is_no_break_space(at) ? 2 : 1;
    return at;
}

static SnnDataText trim_end(const char *start, const char *end) {
    for (;;) {
        if (end > start && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        else if (end - start >= 2 && is_no_break_space(end - 2))
            end -= 2;
        else
            return (SnnDataText){start, (size_t)(end - start)};
    }
}

/* Moves the cursor only if the quote at it encloses a whole cell. */
static bool read_quoted(SnnCsvCursor *cursor, SnnDataText *text) {
    const char *at = cursor->at + 1;
    int64_t line = cursor->line;
    while (*at != '\0' && (*at != '"' || at[1] == '"')) {
        size_t line_end = line_end_length(at);
        line += line_end > 0;
        at += line_end > 0 ? line_end : 1 + (size_t)(*at == '"');
    }
    if (*at == '\0')
        return false;
    const char *after = cursor->separator == ' ' ? at + 1 : skip_spaces(at + 1, cursor->separator);
    if (!ends_cell(*after, cursor->separator))
        return false;
    *text = trim_end(skip_spaces(cursor->at + 1, '"'), at);
    cursor->at = after;
    cursor->line = line;
    return true;
}

SnnCsvCell snn_next_cell(SnnCsvCursor *cursor) {
    SnnCsvCell cell;
    char separator = cursor->separator;
    cursor->at = skip_spaces(cursor->at, separator);
    cell.is_quoted = *cursor->at == '"' && read_quoted(cursor, &cell.text);
    const char *end = cursor->at;
    while (!ends_cell(*end, separator))
        end++;
    if (!cell.is_quoted)
        cell.text = trim_end(cursor->at, end);
    if (separator == ' ')
        end = skip_spaces(end, separator);
    cell.ends_row = ends_cell(*end, '\n');
    cursor->at = end + (cell.ends_row ? line_end_length(end) : separator != ' ');
    cursor->line += cell.ends_row;
    return cell;
}

void snn_skip_line(SnnCsvCursor *cursor) {
    cursor->at += strcspn(cursor->at, "\r\n");
    cursor->at += line_end_length(cursor->at);
    cursor->line++;
}

size_t snn_count_cells(SnnCsvCursor cursor) {
    size_t count = 0, column = 0;
    for (SnnCsvCell cell = {0}; !cell.ends_row; column++) {
        cell = snn_next_cell(&cursor);
        count = cell.text.length > 0 ? column + 1 : count;
    }
    return count;
}

/* ---- Comments and missing values ---- */

static bool starts_with_word(SnnDataText text, const char *word) {
    size_t length = strlen(word);
    return text.length >= length && snn_data_text_is_any_case((SnnDataText){text.start, length}, word) &&
           (text.length == length || text.start[length] == ' ');
}

/* Spreadsheets translate their errors. In any language, most are one word that ends in '!' or '?'. */
static bool is_error_value(SnnDataText text) {
    static const char *const others[] = {"#N/A", "#N/B", "#N/D", "#I/T", "#\u041d/\u0414", "#NV", "#GETTING_DATA"};
    if (text.length > 4 && memcmp(text.start, "Err:", 4) == 0)
        return true;
    if (text.length < 2 || text.start[0] != '#')
        return false;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (starts_with_word(text, others[i]))
            return true;
    if (strspn(text.start, "#") >= text.length)
        return true;
    return strchr("!?", text.start[text.length - 1]) != NULL && memchr(text.start, ' ', text.length) == NULL;
}

/* "Na" is sodium. */
bool snn_is_missing_value(SnnDataText text) {
    static const char *const words[] = {"nan", "-nan", "n/a", "null", "none", "-", "?"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (snn_data_text_is_any_case(text, words[i]))
            return true;
    return snn_data_text_is(text, "NA") || is_error_value(text);
}

bool snn_is_rule_line(SnnCsvCursor cursor) {
    return *cursor.at == '#' && ends_cell(cursor.at[strspn(cursor.at, "# ")], '\n');
}

bool snn_is_comment_line(SnnCsvCursor cursor) {
    return *cursor.at == '#' && (snn_is_rule_line(cursor) || !is_error_value(snn_next_cell(&cursor).text));
}

/* ---- Numbers ---- */

enum { LONGEST_NUMBER = 1200, EXACT_DIGITS = 15, EXACT_POWER_OF_TEN = 22 };

typedef struct {
    uint64_t significand; /* meaningless beyond EXACT_DIGITS */
    int whole_digits, fraction_digits, exponent;
    char mark;
    bool has_exponent;
} Decimal;

static int read_digits(const char **at, const char *end, uint64_t *value) {
    const char *start = *at;
    for (; *at < end && **at >= '0' && **at <= '9'; ++*at)
        *value = *value * 10 + (uint64_t)(**at - '0');
    return (int)(*at - start);
}

static bool scan_decimal(SnnDataText text, Decimal *decimal) {
    const char *at = text.start, *end = at + text.length;
    *decimal = (Decimal){0};
    decimal->whole_digits = read_digits(&at, end, &decimal->significand);
    if (at < end && (*at == '.' || *at == ',')) {
        decimal->mark = *at++;
        decimal->fraction_digits = read_digits(&at, end, &decimal->significand);
    }
    decimal->has_exponent = end - at >= 2 && (*at == 'e' || *at == 'E');
    if (decimal->has_exponent) {
        int sign = at[1] == '-' ? -1 : 1;
        at += at[1] == '-' || at[1] == '+' ? 2 : 1;
        uint64_t exponent = 0;
        int digits = read_digits(&at, end, &exponent);
        if (digits == 0)
            return false;
        decimal->exponent = sign * (digits > 4 ? 9999 : (int)exponent);
    }
    return at == end && decimal->whole_digits + decimal->fraction_digits > 0;
}

/* Where digits and power of ten are both exact doubles, one operation rounds correctly (Clinger 1990). */
static double round_decimal(SnnDataText text, const Decimal *decimal) {
    static const double powers[EXACT_POWER_OF_TEN + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int power = decimal->exponent - decimal->fraction_digits;
    if (decimal->whole_digits + decimal->fraction_digits <= EXACT_DIGITS && power >= -EXACT_POWER_OF_TEN &&
        power <= EXACT_POWER_OF_TEN)
        return power < 0 ? (double)decimal->significand / powers[-power] : (double)decimal->significand * powers[power];
    char digits[LONGEST_NUMBER + 1];
    memcpy(digits, text.start, text.length);
    digits[text.length] = '\0';
    if (decimal->mark != '\0')
        digits[decimal->whole_digits] = '.';
    return snn_scale_decimal(digits, 0);
}

static bool is_exactly(SnnDataText integer, double value) {
    char digits[LONGEST_NUMBER + 1];
    (void)snprintf(digits, sizeof digits, "%0*.0f", (int)integer.length, value);
    return snn_data_text_is(integer, digits);
}

static SnnCsvNumber word_number(SnnDataText text, bool has_sign) {
    if (snn_data_text_is_any_case(text, "inf") || snn_data_text_is_any_case(text, "infinity"))
        return (SnnCsvNumber){.kind = SNN_CELL_NUMBER, .value = INFINITY};
    bool is_true = snn_data_text_is_any_case(text, "true");
    if (!has_sign && (is_true || snn_data_text_is_any_case(text, "false")))
        return (SnnCsvNumber){.kind = SNN_CELL_NUMBER, .value = is_true};
    return (SnnCsvNumber){.kind = SNN_CELL_TEXT};
}

static SnnCsvNumber unsigned_number(SnnDataText text, bool has_sign) {
    Decimal decimal;
    if (text.length > LONGEST_NUMBER || !scan_decimal(text, &decimal))
        return word_number(text, has_sign);
    SnnCsvNumber number = {.kind = SNN_CELL_NUMBER, .value = round_decimal(text, &decimal), .mark = decimal.mark};
    number.may_be_groups = decimal.fraction_digits == 3 && decimal.whole_digits >= 1 && decimal.whole_digits <= 3 &&
                           text.start[0] != '0' && !decimal.has_exponent;
    number.is_integer = decimal.mark == '\0' && !decimal.has_exponent;
    if (isinf(number.value))
        number.kind = SNN_CELL_TOO_LARGE;
    else if (number.value >= 0x1p53 && number.is_integer && !is_exactly(text, number.value))
        number.kind = SNN_CELL_INEXACT_INTEGER;
    return number;
}

SnnCsvNumber snn_cell_number(SnnDataText text) {
    size_t sign_length = text.length > 0 && (text.start[0] == '-' || text.start[0] == '+');
    if (text.length >= 3 && memcmp(text.start, "\u2212", 3) == 0) /* the typographic minus */
        sign_length = 3;
    SnnCsvNumber number =
        unsigned_number((SnnDataText){text.start + sign_length, text.length - sign_length}, sign_length > 0);
    if (sign_length > 0 && text.start[0] != '+')
        number.value = -number.value;
    return number;
}

/* The marks are compared byte by byte. They include typographic dashes and spaces, and invisible characters. */
bool snn_resembles_number(SnnDataText text) {
    static const char leading[] = "+-.,(\u2212\u2013\u200b\ufeff", inner[] = ");|'_%eE \t\u00a0\u202f\u2019";
    bool has_digit = false;
    for (const char *at = text.start; at < text.start + text.length; at++) {
        if (*at >= '0' && *at <= '9')
            has_digit = true;
        else if (strchr(leading, *at) == NULL && !(has_digit && strchr(inner, *at) != NULL))
            return false;
    }
    return has_digit;
}
