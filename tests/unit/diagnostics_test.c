/* How reports are collected and what they look like. */
#include "support/diagnostics.h"
#include "tests/unit/suite.h"

static Arena arena;
static Diagnostics diagnostics;

static void start(void) { diagnostics = (Diagnostics){.arena = &arena}; }
static void free_arena(void) { arena_free(&arena); }

static const Source *source_of(const char *text) { return make_source(&arena, "a.snn", text, strlen(text)); }

static SourceSpan find(const Source *source, const char *word) {
    uint32_t begin = (uint32_t)(strstr(source->text, word) - source->text);
    return (SourceSpan){source, begin, begin + (uint32_t)strlen(word)};
}

static const char *shown(void) { return format_diagnostics(&diagnostics, false); }

START_TEST(a_report_has_its_line_caret_and_hint) {
    report_error(&diagnostics, find(source_of("neuron A {\r\n    on step { v += drvie }\r\n}"), "drvie"), "no %s", "x");
    ck_assert(hint_suggestion(&diagnostics, &(Suggestion){.best = "drive"}));
    ck_assert_str_eq(shown(), "a.snn:2:20: error: no x\n"
                              "    on step { v += drvie }\n"
                              "                   ^~~~~\n"
                              "    hint: did you mean 'drive'?\n");
}
END_TEST

START_TEST(the_caret_follows_tabs_and_wide_characters) {
    report_warning(&diagnostics, find(source_of("\tτ = 電位 + µs\033"), "µs"), "look");
    ck_assert(!has_errors(&diagnostics));
    ck_assert_str_eq(shown(), "a.snn:1:11: warning: look\n"
                              "    τ = 電位 + µs?\n"
                              "               ^~\n");
}
END_TEST

START_TEST(spans_may_be_long_empty_or_nowhere) {
    const Source *source = source_of("a {\nb\n}");
    report_error(&diagnostics, (SourceSpan){0}, "nowhere");
    report_error(&diagnostics, (SourceSpan){source, 7, 7}, "end");
    report_error(&diagnostics, (SourceSpan){source, 0, 7}, "block");
    ck_assert_str_eq(shown(), "snnc: error: nowhere\n"
                              "a.snn:1:1: error: block\na {\n^~~\n"
                              "a.snn:3:2: error: end\n}\n ^\n");
}
END_TEST

START_TEST(a_long_line_is_cut_around_the_caret) {
    report_error(&diagnostics, find(source_of(arena_format(&arena, "%0*d here %0*d", 9999, 0, 9999, 0)), "here"), "x");
    const char *header = shown(), *line = strchr(header, '\n') + 1, *carets = strchr(line, '\n') + 1;
    ck_assert_ptr_eq(strstr(header, "a.snn:1:10001: error: x\n...000"), header);
    ck_assert_int_lt(carets - line, 300);
    ck_assert_str_eq(carets + (strstr(line, "here") - line), "^~~~\n");
}
END_TEST

START_TEST(turns_of_a_loop_are_reported_once) {
    SourceSpan span = find(source_of("word"), "word");
    for (int turn = -5; turn < 20; turn++) {
        report_error(&diagnostics, span, "index %d of 'cortex[%c]' is out of range", turn, 'f' + turn);
        add_hint(&diagnostics, "turn %d", turn);
    }
    report_error(&diagnostics, span, "'w1' is not set");
    report_error(&diagnostics, span, "'w2' is not set");
    ck_assert_uint_eq(diagnostics.error_count, 27);
    ck_assert_uint_eq(diagnostics.reports.count, 3);
    ck_assert_uint_eq(diagnostics.reports.items[0].hints.count, 1);
}
END_TEST

START_TEST(many_warnings_do_not_hide_an_error) {
    const Source *source = source_of(arena_format(&arena, "%100s", ""));
    for (uint32_t i = 0; i < 50; i++)
        report_warning(&diagnostics, (SourceSpan){source, i, i}, "odd");
    report_error(&diagnostics, (SourceSpan){source, 99, 99}, "wrong");
    ck_assert_ptr_nonnull(strstr(shown(), ":1:20: warning"));
    ck_assert_ptr_null(strstr(shown(), ":1:21: warning"));
    ck_assert_ptr_nonnull(strstr(shown(), ":1:100: error: wrong"));
    ck_assert_ptr_nonnull(strstr(shown(), "30 more warnings not shown"));
}
END_TEST

START_TEST(a_file_gets_no_colour) {
    char written[64] = {0};
    report_error(&diagnostics, (SourceSpan){0}, "plain");
    FILE *file = fmemopen(written, sizeof written, "w");
    print_diagnostics(&diagnostics, file);
    fclose(file);
    ck_assert_str_eq(written, "snnc: error: plain\n");
    ck_assert_ptr_nonnull(strchr(format_diagnostics(&diagnostics, true), '\033'));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("diagnostics");
    tcase_add_checked_fixture(tests, start, free_arena);
    tcase_add_test(tests, a_report_has_its_line_caret_and_hint);
    tcase_add_test(tests, the_caret_follows_tabs_and_wide_characters);
    tcase_add_test(tests, spans_may_be_long_empty_or_nowhere);
    tcase_add_test(tests, a_long_line_is_cut_around_the_caret);
    tcase_add_test(tests, turns_of_a_loop_are_reported_once);
    tcase_add_test(tests, many_warnings_do_not_hide_an_error);
    tcase_add_test(tests, a_file_gets_no_colour);
    Suite *suite = suite_create("diagnostics");
    suite_add_tcase(suite, tests);
    return suite;
}
