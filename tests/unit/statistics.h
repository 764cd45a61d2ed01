/* Pearson's chi-square test, for the tests of random draws. */
#pragma once

#include "tests/unit/suite.h"

#include <math.h>
#include <stddef.h>

/* Fails if `counts` is over five standard deviations from what `chances` predicts. Neighbouring bins are pooled until
 * they expect ten draws. */
static inline void assert_counts_fit(const char *what, const double *counts, const double *chances, size_t bins) {
    double draws = 0, chi_square = 0, freedom = -1, seen = 0, expected = 0, used = 0;
    for (size_t i = 0; i < bins; i++)
        draws += counts[i];
    for (size_t i = 0; i < bins; i++) {
        ck_assert_msg(chances[i] > 0 || counts[i] == 0, "%s: drew the impossible bin %zu", what, i);
        seen += counts[i];
        expected += draws * chances[i];
        if (i + 1 < bins && (expected < 10 || draws - used - expected < 10))
            continue;
        chi_square += (seen - expected) * (seen - expected) / expected;
        used += expected;
        freedom++;
        seen = expected = 0;
    }
    ck_assert_msg(freedom >= 1, "%s: too few draws", what);
    double variance = 2 / (9 * freedom); /* of the cube root, which is close to normal (Wilson and Hilferty 1931) */
    double deviations = (cbrt(chi_square / freedom) - 1 + variance) / sqrt(variance);
    ck_assert_msg(deviations < 5, "%s: chi-square is %g with %g degrees of freedom", what, chi_square, freedom);
}

enum { MAX_EVEN_BINS = 1024 };

static inline void assert_counts_even(const char *what, const double *counts, size_t bins) {
    double chances[MAX_EVEN_BINS];
    ck_assert_uint_le(bins, MAX_EVEN_BINS);
    for (size_t i = 0; i < bins; i++)
        chances[i] = 1 / (double)bins;
    assert_counts_fit(what, counts, chances, bins);
}

static inline double normal_cdf(double z) { return 0.5 * erfc(-z / sqrt(2)); }

static inline long double log_choose(long double n, long double k) {
    return lgammal(n + 1) - lgammal(k + 1) - lgammal(n - k + 1);
}

static inline double poisson_chance(double k, double mean) {
    return (double)expl(k * logl(mean) - mean - lgammal(k + 1));
}

static inline double binomial_chance(double k, double n, double p) {
    return k > n ? 0 : (double)expl(log_choose(n, k) + k * logl(p) + (n - k) * log1pl(-p));
}

static inline double hypergeometric_chance(double k, double good, double bad, double sample) {
    if (k > good || k > sample || sample - k > bad)
        return 0;
    return (double)expl(log_choose(good, k) + log_choose(bad, sample - k) - log_choose(good + bad, sample));
}
