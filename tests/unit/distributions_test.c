/* Every sampler against its exact distribution. */
#include "runtime/kernel/distributions.h"
#include "tests/unit/statistics.h"

enum { DRAWS = 100000, BINS = 100, MAX_COUNT = 2000 };

static SnnStream stream_of(uint32_t i) { return snn_stream(snn_key(1, 2), i, 3, 0); }

/* A draw from the right distribution has a uniform cumulative chance. */
static void count_chance(double *counts, double cumulative) {
    if (!(cumulative >= 0 && cumulative <= 1))
        ck_abort_msg("a draw has the cumulative chance %g", cumulative);
    counts[(int)fmin(cumulative * BINS, BINS - 1)]++;
}

static void event_counter_count(double *counts, int64_t count) {
    if (count < 0 || count >= MAX_COUNT)
        ck_abort_msg("drew %lld", (long long)count);
    counts[count]++;
}

START_TEST(uniform_normal_and_exponential) {
    double uniform[BINS] = {0}, normal[BINS] = {0}, exponential[BINS] = {0};
    for (uint32_t i = 0; i < DRAWS; i++) {
        count_chance(uniform, snn_draw_uniform(stream_of(i), _i));
        count_chance(normal, normal_cdf(snn_draw_normal(stream_of(i), _i)));
        count_chance(exponential, exp(-snn_draw_exponential(stream_of(i), _i)));
    }
    assert_counts_even("uniform", uniform, BINS);
    assert_counts_even("normal", normal, BINS);
    assert_counts_even("exponential", exponential, BINS);
}
END_TEST

/* In standard deviations. */
static const double intervals[][2] = {{-1.9, INFINITY}, {0, INFINITY}, {-0.1, 2.5},    {-1, 1.4},       {-1e-6, 1e-6},
                                      {0.01, 3},        {2, 2.001},    {30, INFINITY}, {-INFINITY, -8}, {-6.2, -6}};

START_TEST(truncated_normal) {
    double start = intervals[_i / 2][0], end = intervals[_i / 2][1], side = start > 0 ? -1 : 1, counts[BINS] = {0};
    double from = normal_cdf(side * start), to = normal_cdf(side * end);
    for (uint32_t i = 0; i < DRAWS; i++) {
        double x = snn_draw_truncated_normal(stream_of(i), _i % 2, 5, 2, 5 + 2 * start, 5 + 2 * end);
        count_chance(counts, (normal_cdf(side * (x - 5) / 2) - from) / (to - from));
    }
    assert_counts_even("truncated normal", counts, BINS);
}
END_TEST

START_TEST(degenerate_truncated_normals) {
    ck_assert(snn_draw_truncated_normal(stream_of(0), false, 1, 0, 0, 2) == 1);
    ck_assert(snn_draw_truncated_normal(stream_of(0), false, 1, 0, 3, 4) == 3);
    ck_assert(snn_draw_truncated_normal(stream_of(0), false, 1, 1, 7, 7) == 7);
    ck_assert(snn_draw_truncated_normal(stream_of(0), false, 0, 1e-300, 1e100, INFINITY) == 1e100);
}
END_TEST

/* The power series of the incomplete gamma function. */
static double gamma_cdf(double x, double shape) {
    double sum = 0, term = exp(shape * log(x) - x - lgamma(shape + 1));
    for (int k = 1; term > 1e-12 * sum; k++) {
        sum += term;
        term *= x / (shape + k);
    }
    return sum;
}

static const double shapes[] = {0.05, 0.9, 1, 2.5, 40};

START_TEST(gamma_variates) {
    double counts[BINS] = {0};
    for (uint32_t i = 0; i < DRAWS; i++)
        count_chance(counts, gamma_cdf(snn_draw_gamma(stream_of(i), shapes[_i]), shapes[_i]));
    assert_counts_even("gamma", counts, BINS);
}
END_TEST

static const double means[] = {0.002, 1.6, 9.99, 10, 25, SNN_POISSON_TABLE_MAX_MEAN, 81, 1000};

START_TEST(poisson) {
    double direct[MAX_COUNT] = {0}, tabled[MAX_COUNT] = {0}, chances[MAX_COUNT];
    uint32_t table[SNN_POISSON_TABLE_WORDS];
    snn_fill_poisson_table(table, means[_i]);
    for (uint32_t i = 0; i < DRAWS; i++) {
        event_counter_count(direct, snn_draw_poisson(stream_of(i), means[_i]));
        event_counter_count(tabled, snn_draw_count(table, 4, i, 5));
    }
    for (int k = 0; k < MAX_COUNT; k++)
        chances[k] = poisson_chance(k, means[_i]);
    assert_counts_fit("poisson", direct, chances, MAX_COUNT);
    assert_counts_fit("poisson table", tabled, chances, MAX_COUNT);
}
END_TEST

START_TEST(a_poisson_table_is_right_to_the_word) {
    for (int tenths = 1; tenths <= 10 * SNN_POISSON_TABLE_MAX_MEAN; tenths++) {
        uint32_t table[SNN_POISSON_TABLE_WORDS];
        snn_fill_poisson_table(table, tenths / 10.0);
        int least = (int)table[SNN_POISSON_LEAST];
        double cumulative = 0;
        for (int k = 0; k < least + SNN_POISSON_TABLE_WORDS - SNN_POISSON_FIRST; k++) {
            cumulative += poisson_chance(k, tenths / 10.0);
            double words = k < least ? 0 : table[SNN_POISSON_FIRST + k - least] + 1.0;
            if (fabs(words - cumulative * 0x1p32) > 0.501)
                ck_abort_msg("mean %g, count %d", tenths / 10.0, k);
        }
    }
}
END_TEST

static const double binomials[][2] = {{1, 0.3},   {12, 0.9},   {19, 0.5},       {20, 0.5},
                                      {100, 0.1}, {1500, 0.7}, {0x1p40, 3e-12}, {0x1p40, 1e-9}};

START_TEST(binomial) {
    double n = binomials[_i][0], p = binomials[_i][1], counts[MAX_COUNT] = {0}, chances[MAX_COUNT];
    for (uint32_t i = 0; i < DRAWS; i++)
        event_counter_count(counts, snn_draw_binomial(stream_of(i), (int64_t)n, p));
    for (int k = 0; k < MAX_COUNT; k++)
        chances[k] = binomial_chance(k, n, p);
    assert_counts_fit("binomial", counts, chances, MAX_COUNT);
}
END_TEST

static const double urns[][3] = {{1, 1, 1},  {5, 9, 4},     {9, 5, 4},         {5, 9, 11},
                                 {9, 5, 11}, {3, 1e5, 200}, {900, 1100, 1000}, {0x1p60, 0x3p60, 40}};

START_TEST(hypergeometric) {
    double good = urns[_i][0], bad = urns[_i][1], sample = urns[_i][2], counts[MAX_COUNT] = {0}, chances[MAX_COUNT];
    for (uint32_t i = 0; i < DRAWS; i++)
        event_counter_count(counts,
                            snn_draw_hypergeometric(stream_of(i), (int64_t)good, (int64_t)bad, (int64_t)sample));
    for (int k = 0; k < MAX_COUNT; k++) /* a huge urn is as good as one with replacement */
        chances[k] =
            good > 1e15 ? binomial_chance(k, sample, good / (good + bad)) : hypergeometric_chance(k, good, bad, sample);
    assert_counts_fit("hypergeometric", counts, chances, MAX_COUNT);
}
END_TEST

START_TEST(huge_arguments_give_the_normal_limit) {
    const int64_t big = INT64_C(1) << 40, huge = INT64_C(1) << 60;
    double counts[4][BINS] = {{0}};
    for (uint32_t i = 0; i < DRAWS; i++) {
        SnnStream stream = stream_of(i);
        int64_t good = snn_draw_hypergeometric(stream, 2 * huge, 2 * huge, 2 * huge);
        count_chance(counts[0], normal_cdf((double)(snn_draw_poisson(stream, 0x1p40) - big) / 0x1p20));
        count_chance(counts[1], normal_cdf(((double)snn_draw_binomial(stream, big, 0.5) - 0x1p39) / 0x1p19));
        count_chance(counts[2], normal_cdf((double)(good - huge) / 0x1p29));
        count_chance(counts[3], normal_cdf((snn_draw_gamma(stream, 0x1p60) - 0x1p60) / 0x1p30));
    }
    const char *names[] = {"poisson", "binomial", "hypergeometric", "gamma"};
    for (int i = 0; i < 4; i++)
        assert_counts_even(names[i], counts[i], BINS);
}
END_TEST

/* Without rejection, the wide range would give every third value twice as often. */
START_TEST(integers_are_unbiased) {
    double narrow[MAX_COUNT] = {0}, wide[3] = {0};
    for (uint32_t i = 0; i < DRAWS; i++) {
        event_counter_count(narrow, snn_draw_integer(stream_of(i), -3, 4) + 3);
        wide[snn_modulo_i64(snn_draw_integer(stream_of(i), INT64_MIN, INT64_C(1) << 62), 3)]++;
    }
    assert_counts_even("narrow", narrow, 7);
    assert_counts_even("wide", wide, 3);
    ck_assert(narrow[7] == 0);
}
END_TEST

START_TEST(certain_outcomes) {
    uint32_t table[SNN_POISSON_TABLE_WORDS];
    snn_fill_poisson_table(table, 0);
    for (uint32_t i = 0; i < 100; i++) {
        SnnStream stream = stream_of(i);
        ck_assert(snn_draw_count(table, 1, i, 0) == 0 && snn_draw_poisson(stream, 0) == 0);
        ck_assert(snn_draw_binomial(stream, 9, 0) == 0 && snn_draw_binomial(stream, 9, 1) == 9);
        ck_assert(snn_draw_hypergeometric(stream, 4, 0, 3) == 3 && snn_draw_hypergeometric(stream, 4, 5, 9) == 4);
        ck_assert(snn_draw_hypergeometric(stream, 0, 5, 3) == 0 && snn_draw_integer(stream, 6, 7) == 6);
    }
}
END_TEST

START_TEST(invalid_arguments_finish_within_range) {
    const double reals[] = {NAN, INFINITY, -INFINITY, -1, 0, 1e-320, 0.5, 1e308};
    const int64_t integers[] = {INT64_MIN, -1, 0, 1, 2, INT64_MAX / 2, INT64_MAX - 1, INT64_MAX};
    for (uint32_t i = 0; i < 8 * 8 * 8 * 8; i++) {
        SnnStream stream = stream_of(i);
        double x = reals[i % 8], low = reals[i / 64 % 8], high = reals[i / 512];
        int64_t n = integers[i / 8 % 8];
        double normal = snn_draw_truncated_normal(stream, false, x, reals[i / 8 % 8], low, high);
        ck_assert(!(low <= high && (normal < low || normal > high)));
        ck_assert(snn_draw_poisson(stream, x) >= 0 && !(x > 0 && snn_draw_gamma(stream, x) < 0));
        int64_t successes = snn_draw_binomial(stream, n, x);
        int64_t good = snn_draw_hypergeometric(stream, integers[i % 8], integers[i / 64 % 8], n);
        ck_assert(successes >= 0 && good >= 0 && snn_max_i64(successes, good) <= snn_max_i64(n, 0));
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("distributions");
    TCase *tests = tcase_create("distributions");
    tcase_add_loop_test(tests, uniform_normal_and_exponential, 0, 2);
    tcase_add_loop_test(tests, truncated_normal, 0, 2 * COUNT(intervals));
    tcase_add_loop_test(tests, gamma_variates, 0, COUNT(shapes));
    tcase_add_loop_test(tests, poisson, 0, COUNT(means));
    tcase_add_loop_test(tests, binomial, 0, COUNT(binomials));
    tcase_add_loop_test(tests, hypergeometric, 0, COUNT(urns));
    tcase_add_test(tests, degenerate_truncated_normals);
    tcase_add_test(tests, a_poisson_table_is_right_to_the_word);
    tcase_add_test(tests, huge_arguments_give_the_normal_limit);
    tcase_add_test(tests, integers_are_unbiased);
    tcase_add_test(tests, certain_outcomes);
    tcase_add_test(tests, invalid_arguments_finish_within_range);
    suite_add_tcase(suite, tests);
    return suite;
}
