/* The arena and what is built on it: lists, texts, maps, sources and suggestions. */
#include "support/map.h"
#include "support/source.h"
#include "support/suggestion.h"
#include "support/text.h"
#include "support/utf8.h"
#include "tests/unit/suite.h"

#include <errno.h>
#include <stdalign.h>
#include <stdio.h>

static Arena arena;
static void free_arena(void) { arena_free(&arena); }

START_TEST(allocations_are_zeroed_aligned_and_apart) {
    static const size_t sizes[] = {0, 1, 7, 16, 0, 1000, 16384, 16385, 3, 70000, 16000, 16000, 16000, 16000, 5};
    unsigned char *blocks[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        blocks[i] = arena_allocate(&arena, sizes[i]);
        ck_assert_uint_eq((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        for (size_t j = 0; j < sizes[i]; j++)
            blocks[i][j] += (unsigned char)(i + 1);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t intact = 0;
        for (size_t j = 0; j < sizes[i]; j++)
            intact += blocks[i][j] == i + 1;
        ck_assert_uint_eq(intact, sizes[i]);
    }
}
END_TEST

START_TEST(an_array_whose_size_overflows_ends_the_program) { arena_allocate_array(&arena, SIZE_MAX / 8 + 2, 8); }
END_TEST

typedef LIST(int) Numbers;

static int push_many(Numbers *numbers) {
    for (int i = 0; i < 1000; i++)
        LIST_PUSH(&arena, numbers, i);
    return -1;
}

START_TEST(computing_a_pushed_value_may_push) {
    Numbers numbers = {0};
    LIST_PUSH(&arena, &numbers, push_many(&numbers));
    ck_assert_uint_eq(numbers.count, 1001);
    for (size_t i = 0; i < numbers.count; i++)
        ck_assert_int_eq(numbers.items[i], i < 1000 ? (int)i : -1);
}
END_TEST

START_TEST(text_grows) {
    Text text = {.arena = &arena};
    ck_assert_str_eq(text_string(&text), "");
    text_append_bytes(&text, "abc", 2);
    text_format(&text, "%d", 12);
    text_append(&text, text_string(&text));
    ck_assert_str_eq(text_string(&text), "ab12ab12");
    for (int width = 250; width < 260; width++) {
        size_t before = text.length;
        text_format(&text, "%*s", width, "x");
        ck_assert_uint_eq(strlen(text_string(&text)), before + (size_t)width);
        ck_assert_int_eq(text.bytes[text.length - 1], 'x');
    }
}
END_TEST

START_TEST(map_keeps_strings_and_addresses_apart) {
    enum { COUNT = 5000 };
    Map map = {.arena = &arena};
    char *values = ARENA_ARRAY(&arena, char, COUNT + 1), key[16];
    ck_assert_ptr_null(map_get(&map, ""));
    for (int i = 0; i < COUNT; i++) {
        snprintf(key, sizeof key, "%d", i);
        map_put(&map, key, &values[i]);
        map_put_pointer(&map, &values[i], &values[i + 1]);
    }
    for (int i = 0; i < COUNT; i++) {
        ck_assert_ptr_eq(map_get(&map, arena_format(&arena, "%d", i)), &values[i]);
        ck_assert_ptr_eq(map_get_pointer(&map, &values[i]), &values[i + 1]);
    }
    ck_assert_ptr_null(map_get(&map, "-1"));
    ck_assert_ptr_null(map_get_pointer(&map, NULL));
}
END_TEST

START_TEST(map_keys_are_any_bytes) {
    Map map = {.arena = &arena};
    char values[4];
    map_put_bytes(&map, "a\0b", 3, &values[0]);
    map_put_bytes(&map, NULL, 0, &values[1]);
    map_put_pointer(&map, NULL, &values[2]);
    ck_assert_ptr_null(map_get(&map, "a"));
    ck_assert_ptr_eq(map_get(&map, ""), &values[1]);
    ck_assert_ptr_eq(map_get_pointer(&map, NULL), &values[2]);
    map_put_bytes(&map, "a\0b", 3, &values[3]);
    ck_assert_ptr_eq(map_get_bytes(&map, "a\0b", 3), &values[3]);
    ck_assert_uint_eq(map.count, 3);
}
END_TEST

/* Random streams depend on these. They are FNV-1a, then SplitMix64's output function, in Python's integers. */
START_TEST(hashes_are_fixed) {
    ck_assert_uint_eq(hash_bytes("", 0), UINT64_C(0xf52a15e9a9b5e89b));
    ck_assert_uint_eq(hash_bytes("foobar", 6), UINT64_C(0x404da9e3b74078c2));
    ck_assert_uint_eq(hash_bytes("\xCF\x84", 2), UINT64_C(0xd126acee23daca39));
}
END_TEST

START_TEST(positions_count_lines_and_characters) {
    Text text = {.arena = &arena};
    for (int line = 1; line <= 100; line++) {
        for (int i = 0; i < line; i++)
            text_append(&text, "τ");
        text_append(&text, "\n");
    }
    const Source *marked = make_source(&arena, "a", text.bytes, text.length);
    for (int line = 1; line <= 100; line++) {
        uint32_t line_end = (uint32_t)(line * (line + 2) - 1);
        SourceSpan span = {marked, line_end, line_end};
        ck_assert_int_eq(span_line(span), line);
        ck_assert_int_eq(span_column(span), line + 1);
    }
    ck_assert_int_eq(span_line((SourceSpan){0}), 0);
}
END_TEST

START_TEST(reading_says_why_it_failed) {
    ck_assert_ptr_null(read_source(&arena, "examples"));
    ck_assert_int_eq(errno, EISDIR);
    ck_assert_ptr_null(read_source(&arena, "examples/absent.snn"));
    ck_assert_int_eq(errno, ENOENT);
    const Source *source = read_source(&arena, "examples/cuba.snn");
    ck_assert_ptr_nonnull(strstr(source->text, "model cuba"));
    ck_assert_uint_eq(strlen(source->text), source->length);
}
END_TEST

START_TEST(utf8_is_checked) {
    static const char *const invalid[] = {"\x80",     "\xC0\xAF",         "\xE0\x9F\xBF", "\xED\xA0\x80",
                                          "\xE2\x88", "\xF4\x90\x80\x80", "\xC3(",        "\xFF"};
    uint32_t character;
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        ck_assert_uint_eq(utf8_decode(invalid[i], strlen(invalid[i]), &character), 0);
    ck_assert_uint_eq(utf8_decode("\xE2\x88\x92!", 4, &character), 3);
    ck_assert_uint_eq(character, 0x2212);
    ck_assert_uint_eq(utf8_decode("\xF4\x8F\xBF\xBF", 4, &character), 4);
    ck_assert_uint_eq(character, 0x10FFFF);
}
END_TEST

static const char *suggest(const char *written) {
    static const char *const names[] = {"drive", "driver", "v", "I", "tau_m", "LIF", "v_rest", "v_reset"};
    Suggestion suggestion = {.written = written};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        consider_suggestion(&suggestion, names[i]);
    return suggestion.best;
}

START_TEST(suggestions_are_close) {
    ck_assert_pstr_eq(suggest("drvie"), "drive");
    ck_assert_pstr_eq(suggest("lif"), "LIF");
    ck_assert_pstr_eq(suggest("V"), "v");
    ck_assert_pstr_eq(suggest("tau"), "tau_m");
    ck_assert_pstr_eq(suggest("Vreset"), "v_reset");
    ck_assert_pstr_eq(suggest("x"), NULL);
    ck_assert_pstr_eq(suggest("weight"), NULL);
    ck_assert_pstr_eq(suggest(arena_format(&arena, "%1000s", "drive")), NULL);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("support");
    tcase_add_checked_fixture(tests, NULL, free_arena);
    tcase_add_test(tests, allocations_are_zeroed_aligned_and_apart);
    tcase_add_exit_test(tests, an_array_whose_size_overflows_ends_the_program, 1);
    tcase_add_test(tests, computing_a_pushed_value_may_push);
    tcase_add_test(tests, text_grows);
    tcase_add_test(tests, map_keeps_strings_and_addresses_apart);
    tcase_add_test(tests, map_keys_are_any_bytes);
    tcase_add_test(tests, hashes_are_fixed);
    tcase_add_test(tests, positions_count_lines_and_characters);
    tcase_add_test(tests, reading_says_why_it_failed);
    tcase_add_test(tests, utf8_is_checked);
    tcase_add_test(tests, suggestions_are_close);
    Suite *suite = suite_create("support");
    suite_add_tcase(suite, tests);
    return suite;
}
