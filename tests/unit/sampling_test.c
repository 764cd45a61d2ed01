/* The random choices of the connect rules against their exact distributions. */
#include "runtime/kernel/sampling.h"
#include "tests/unit/statistics.h"

enum { DRAWS = 50000 };

/* With only 32 random bits, the wide count would give every third value twice as often. */
START_TEST(picks_are_uniform) {
    double narrow[13] = {0}, wide[3] = {0};
    for (uint32_t i = 0; i < DRAWS; i++) {
        narrow[snn_pick(1, i / 100, i % 100, 13)]++;
        wide[snn_pick(1, i / 100, i % 100, 3U << 30) % 3]++;
    }
    assert_counts_even("narrow", narrow, 13);
    assert_counts_even("wide", wide, 3);
}
END_TEST

START_TEST(distinct_picks_are_a_permutation) {
    const uint32_t counts[] = {1, 2, 7, 255, 256, 257, 1025, 5000};
    bool is_taken[5000] = {false};
    for (uint32_t ordinal = 0; ordinal < counts[_i]; ordinal++) {
        uint32_t value = snn_pick_distinct(2, 3, ordinal, counts[_i]);
        ck_assert(value < counts[_i] && !is_taken[value]);
        is_taken[value] = true;
    }
    ck_assert_uint_lt(snn_pick_distinct(2, 3, counts[_i], counts[_i]), counts[_i]);
}
END_TEST

START_TEST(all_orders_of_four_are_equally_likely) {
    double counts[64] = {0}, chances[64];
    for (uint32_t row = 0; row < DRAWS / 5; row++)
        counts[snn_pick_distinct(4, row, 0, 4) * 16 + snn_pick_distinct(4, row, 1, 4) * 4 +
               snn_pick_distinct(4, row, 2, 4)]++;
    for (int i = 0; i < 64; i++)
        chances[i] = i / 16 != i / 4 % 4 && i / 16 != i % 4 && i / 4 % 4 != i % 4 ? 1.0 / 24 : 0;
    assert_counts_fit("orders", counts, chances, 64);
}
END_TEST

START_TEST(consecutive_distinct_picks_are_unrelated) {
    double distances[255] = {0}, high_bits[256] = {0};
    for (uint32_t row = 0; row < DRAWS; row++) {
        distances[(snn_pick_distinct(5, row, 0, 256) ^ snn_pick_distinct(5, row, 1, 256)) - 1]++;
        high_bits[snn_pick_distinct(5, row, 0, UINT32_MAX) >> 28 << 4 |
                  snn_pick_distinct(5, row, 1, UINT32_MAX) >> 28]++;
    }
    assert_counts_even("distances", distances, 255);
    assert_counts_even("high bits", high_bits, 256);
}
END_TEST

START_TEST(shares_add_up) {
    const uint32_t rows = 37, columns = 11;
    for (int64_t total = 0; total <= rows * columns - 10; total++) {
        int64_t sum = 0;
        for (uint32_t row = 0; row < rows; row++) {
            int64_t share = snn_row_share(6, total, row, rows, columns, 20, 10, _i);
            if (share < 0 || (_i == 0 && share > columns - (row >= 20 && row < 30)))
                ck_abort_msg("row %u gets %lld", row, (long long)share);
            sum += share;
        }
        ck_assert_int_eq(sum, total);
    }
}
END_TEST

START_TEST(a_row_without_pairs_gets_nothing) {
    for (uint32_t row = 0; row < 9; row++)
        ck_assert_int_eq(snn_row_share(7, 1, row, 9, 1, 0, 8, _i), row == 8);
}
END_TEST

/* Of 7 rows and 5 columns, rows 2 to 4 have a barred pair, which leaves 32. */
START_TEST(a_share_has_the_exact_distribution) {
    bool repeats = _i % 2;
    uint32_t row = _i < 2 ? 3 : 6;
    double pairs = row == 3 ? 4 : 5, counts[21] = {0}, chances[21];
    for (uint32_t i = 0; i < DRAWS; i++)
        counts[snn_row_share(snn_key(8, i), 20, row, 7, 5, 2, 3, repeats)]++;
    for (int k = 0; k <= 20; k++)
        chances[k] = repeats ? binomial_chance(k, 20, pairs / 32) : hypergeometric_chance(k, pairs, 32 - pairs, 20);
    assert_counts_fit("shares", counts, chances, 21);
}
END_TEST

START_TEST(gaps_are_geometric) {
    const double chances_of_synapse[] = {0.9, 0.1, 1e-3, 1e-4, 1e-12};
    double p = chances_of_synapse[_i], width = ceil(0.02 / p), counts[50] = {0}, chances[50];
    for (uint32_t i = 0; i < DRAWS; i++)
        counts[(int)fmin((double)snn_gap(snn_gap_words(9, i % 7, i / 28), i / 7 % 4, snn_gap_scale(p)) / width, 49)]++;
    for (int i = 0; i < 50; i++)
        chances[i] = exp(i * width * log1p(-p)) - (i < 49 ? exp((i + 1) * width * log1p(-p)) : 0);
    assert_counts_fit("gaps", counts, chances, 50);
}
END_TEST

START_TEST(certain_gaps_and_chunk_lengths) {
    for (int64_t position = 0; position < 100; position++) {
        ck_assert_int_eq(snn_gap(snn_gap_words(9, 0, position), position % 4, snn_gap_scale(1)), 0);
        ck_assert_int_eq(snn_gap(snn_gap_words(9, 0, position), position % 4, snn_gap_scale(0)), INT64_C(1) << 40);
    }
    ck_assert_int_eq(snn_chunk_length(1), 1024);
    ck_assert_int_eq(snn_chunk_length(0.02), 4096);
    ck_assert_int_eq(snn_chunk_length(0), INT64_C(1) << 32);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sampling");
    TCase *tests = tcase_create("sampling");
    tcase_add_loop_test(tests, distinct_picks_are_a_permutation, 0, 8);
    tcase_add_loop_test(tests, shares_add_up, 0, 2);
    tcase_add_loop_test(tests, a_row_without_pairs_gets_nothing, 0, 2);
    tcase_add_loop_test(tests, a_share_has_the_exact_distribution, 0, 4);
    tcase_add_loop_test(tests, gaps_are_geometric, 0, 5);
    tcase_add_test(tests, picks_are_uniform);
    tcase_add_test(tests, all_orders_of_four_are_equally_likely);
    tcase_add_test(tests, consecutive_distinct_picks_are_unrelated);
    tcase_add_test(tests, certain_gaps_and_chunk_lengths);
    suite_add_tcase(suite, tests);
    return suite;
}
