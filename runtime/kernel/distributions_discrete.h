/* Draws of whole numbers: uniform, Poisson, binomial and hypergeometric, each in a time that does not grow with its
 * arguments. Invalid arguments give an arbitrary value. Short names are those of the papers cited. */
#pragma once

#include "runtime/kernel/maths_integer.h"
#include "runtime/kernel/random.h"

/* Every rejection sampler accepts over a fifth of its attempts, so only invalid arguments reach this bound. */
#define SNN_MAX_ATTEMPTS 1000

/* Below this mean, adding up probabilities from 0 is quicker than rejection. */
#define SNN_SMALL_MEAN 10.0

typedef struct {
    double u, v;
} SnnUniformPair;

/* Two uniforms in (0, 1), from one block of the stream. */
SNN_COLD_FUNCTION SnnUniformPair snn_draw_pair(SnnStream stream, uint32_t block_number) {
    SnnBlock block = snn_stream_block(snn_stream_after(stream, block_number));
    SnnUniformPair pair = {snn_open_uniform_f64(block.a, block.b), snn_open_uniform_f64(block.c, block.d)};
    return pair;
}

/* One copy of each for all samplers keeps them quick to compile. */
SNN_COLD_FUNCTION double snn_sampler_log(double x) { return snn_log_f64(x); }
SNN_COLD_FUNCTION double snn_sampler_log1p(double x) { return snn_log1p_f64(x); }

/* log(gamma(z)) - (z - 1/2) log(z) + z - log(2 pi) / 2, for a whole z >= 1. */
SNN_COLD_FUNCTION double snn_stirling_error(double z) {
    const double first[9] = {0.08106146679532726,  0.0413406959554093,   0.02767792568499834,
                             0.020790672103765093, 0.016644691189821193, 0.013876128823070748,
                             0.01189670994589177,  0.010411265261972096, 0.009255462182712733};
    if (z >= 1.0 && z < 10.0)
        return first[(int)z - 1];
    double inverse = 1.0 / z, square = inverse * inverse;
    return inverse * (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square * (1.0 / 1680.0))));
}

/* log((m + d)! / m!) - d log(m + 1). Subtracting two log-factorials would leave no correct digit for a large m. */
SNN_FUNCTION double snn_log_factorial_excess(double m, double d) {
    double from = m + 1.0, to = from + d;
    return (to - 0.5) * snn_sampler_log1p(d / from) - d + (snn_stirling_error(to) - snn_stirling_error(from));
}

/* Uniform in [low, high), without bias (Lemire 2019). */
SNN_COLD_FUNCTION int64_t snn_draw_integer(SnnStream stream, int64_t low, int64_t high) {
    if (high <= low)
        return low;
    uint64_t range = (uint64_t)high - (uint64_t)low;
    for (uint32_t attempt = 0; attempt < SNN_MAX_ATTEMPTS; attempt++) {
        SnnBlock block = snn_stream_block(snn_stream_after(stream, attempt));
        uint64_t bits = snn_join_words(block.a, block.b), fraction = bits * range;
        if (fraction >= range || fraction >= (0 - range) % range)
            return snn_add_i64(low, (int64_t)snn_multiply_high_u64(bits, range));
    }
    return low;
}

/* Inverts a distribution with P(0) = `of_zero` and P(k + 1) / P(k) = (rate - k decline) / (k + 1). Rounding can leave
 * the sum short of 1 by some 2^-50, which goes to 0. */
SNN_FUNCTION int64_t snn_draw_small_count(SnnStream stream, double of_zero, double rate, double decline) {
    double left = snn_draw_pair(stream, 0).u, chance = of_zero;
    for (int k = 0; chance > 0x1p-60; k++) {
        if (left <= chance)
            return k;
        left -= chance;
        chance *= (rate - k * decline) / (k + 1);
    }
    return 0;
}

SNN_FUNCTION double snn_log_poisson_chance(double k, double mean) {
    double z = k + 1.0, two_pi = 0x1.921fb54442d18p2;
    return z - mean - k * snn_sampler_log1p((z - mean) / mean) - 0.5 * snn_sampler_log(two_pi * z) -
           snn_stirling_error(z);
}

/* Transformed rejection: PTRS of Hoermann (1993), "The transformed rejection method for generating Poisson random
 * variables". */
SNN_FUNCTION int64_t snn_draw_large_poisson(SnnStream stream, double mean) {
    double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
    double hat = 1.1239 + 1.1328 / (b - 3.4), sure = 0.9277 - 3.6224 / (b - 2.0);
    for (uint32_t attempt = 0; attempt < SNN_MAX_ATTEMPTS; attempt++) {
        SnnUniformPair pair = snn_draw_pair(stream, attempt);
        double u = pair.u - 0.5, edge = 0.5 - fabs(u), k = floor((2.0 * a / edge + b) * u + mean + 0.43);
        if (k < 0.0)
            continue;
        if ((edge >= 0.07 && pair.v <= sure) ||
            snn_sampler_log(pair.v * hat / (a / (edge * edge) + b)) <= snn_log_poisson_chance(k, mean))
            return snn_to_i64(k);
    }
    return snn_to_i64(mean);
}

SNN_COLD_FUNCTION int64_t snn_draw_poisson(SnnStream stream, double mean) {
    if (!(mean > 0.0))
        return 0;
    if (mean < SNN_SMALL_MEAN)
        return snn_draw_small_count(stream, snn_exp_f64(-mean), mean, 0.0);
    return snn_draw_large_poisson(stream, mean);
}

/* log(P(mode + d) / P(mode)). */
SNN_FUNCTION double snn_log_binomial_ratio(double n, double p, double mode, double d) {
    return d * snn_sampler_log((n - mode + 1.0) * p / ((mode + 1.0) * (1.0 - p))) - snn_log_factorial_excess(mode, d) -
           snn_log_factorial_excess(n - mode, -d);
}

/* For p <= 1/2: BTRS of Hoermann (1993), "The generation of binomial random variates". */
SNN_FUNCTION int64_t snn_draw_large_binomial(SnnStream stream, double n, double p) {
    double sd = sqrt(n * p * (1.0 - p)), mode = floor((n + 1.0) * p);
    double b = 1.15 + 2.53 * sd, a = -0.0873 + 0.0248 * b + 0.01 * p;
    double hat = (2.83 + 5.1 / b) * sd, sure = 0.92 - 4.2 / b;
    for (uint32_t attempt = 0; attempt < SNN_MAX_ATTEMPTS; attempt++) {
        SnnUniformPair pair = snn_draw_pair(stream, attempt);
        double u = pair.u - 0.5, edge = 0.5 - fabs(u), k = floor((2.0 * a / edge + b) * u + n * p + 0.5);
        if (k < 0.0 || k > n)
            continue;
        if ((edge >= 0.07 && pair.v <= sure) ||
            snn_sampler_log(pair.v * hat / (a / (edge * edge) + b)) <= snn_log_binomial_ratio(n, p, mode, k - mode))
            return snn_to_i64(k);
    }
    return snn_to_i64(mode);
}

SNN_COLD_FUNCTION int64_t snn_draw_binomial(SnnStream stream, int64_t n, double p) {
    if (n <= 0 || !(p > 0.0))
        return 0;
    if (p >= 1.0)
        return n;
    double trials = (double)n, rare = p > 0.5 ? 1.0 - p : p, odds = rare / (1.0 - rare);
    int64_t count =
        trials * rare < SNN_SMALL_MEAN
            ? snn_draw_small_count(stream, snn_exp_f64(trials * snn_sampler_log1p(-rare)), trials * odds, odds)
            : snn_draw_large_binomial(stream, trials, rare);
    return p > 0.5 ? n - count : count;
}

/* For `good` and `sample` of at most half the population: the ratio of uniforms of Stadlober (1990). It draws the
 * distance d from the mode, which a double holds exactly even where it cannot hold the result. */
SNN_FUNCTION int64_t snn_draw_minority_count(SnnStream stream, int64_t population, int64_t good, int64_t sample) {
    double size = (double)population, share = (double)good / size, mean = (double)sample * share;
    double variance = mean * (1.0 - share) * (double)(population - sample) / (size - 1.0);
    double width = 1.7155277699214135 * sqrt(variance + 0.5) + 0.8989161620588988;
    int64_t mode = snn_to_i64(((double)sample + 1.0) * ((double)good + 1.0) / (size + 2.0));

    /* The four cells of the contingency table at the mode. */
    double good_in = (double)mode, good_out = (double)(good - mode), bad_in = (double)(sample - mode);
    double bad_out = (double)(population - good - sample + mode);
    double slope = snn_sampler_log((good_out + 1.0) * (bad_in + 1.0) / ((good_in + 1.0) * (bad_out + 1.0)));
    for (uint32_t attempt = 0; attempt < SNN_MAX_ATTEMPTS; attempt++) {
        SnnUniformPair pair = snn_draw_pair(stream, attempt);
        double d = floor(mean - good_in + 0.5 + width * (pair.v - 0.5) / pair.u);
        if (d < -good_in || d > good_out || d > bad_in)
            continue;
        double log_ratio = d * slope - snn_log_factorial_excess(good_in, d) - snn_log_factorial_excess(good_out, -d) -
                           snn_log_factorial_excess(bad_in, -d) - snn_log_factorial_excess(bad_out, d);
        if (2.0 * snn_sampler_log(pair.u) <= log_ratio)
            return mode + snn_to_i64(d);
    }
    return mode;
}

/* How many of `sample` items, drawn without replacement, are good. */
SNN_COLD_FUNCTION int64_t snn_draw_hypergeometric(SnnStream stream, int64_t good, int64_t bad, int64_t sample) {
    if (good <= 0 || bad < 0 || sample <= 0 || good > SNN_I64_MAX - bad)
        return 0;
    int64_t population = good + bad;
    if (bad == 0 || sample >= population)
        return snn_min_i64(good, sample);
    int64_t fewer = snn_min_i64(sample, population - sample);
    int64_t count = snn_draw_minority_count(stream, population, snn_min_i64(good, bad), fewer);
    if (good > bad)
        count = fewer - count;
    return fewer < sample ? good - count : count;
}

/* ---- Poisson counts with one mean for many elements ----
 * A table holds the cumulative distribution as thresholds for one word. The count is the least one that a word can
 * give, plus the number of thresholds below the word. No word exceeds the last threshold. For a mean that is too
 * large for this, the table holds the terms of an expansion of the quantile instead. */

#define SNN_POISSON_TABLE_WORDS 128
#define SNN_POISSON_TABLE_MAX_MEAN 80.0
#define SNN_POISSON_LEAST 0          /* the word with the least count, or SNN_POISSON_NO_THRESHOLDS */
#define SNN_POISSON_WHOLE 1          /* without thresholds: the whole part of the mean, then five floats */
#define SNN_POISSON_LARGEST_MEAN 2e9 /* a count must fit 31 bits */
#define SNN_POISSON_FIRST 8          /* the first threshold */
#define SNN_POISSON_BATCH 8          /* how many thresholds are compared at once */
#define SNN_POISSON_NO_THRESHOLDS 0xffffffffU

/* The count is the floor of a polynomial in a normal draw: the Cornish-Fisher expansion, to the order of 1 / mean.
 * Above a mean of 80, the cumulative distribution is then right within 1e-6. */
SNN_FUNCTION void snn_expand_poisson_quantile(SNN_GLOBAL uint32_t *table, double mean) {
    double sd = sqrt(mean);
    double terms[5] = {mean - floor(mean) + 1.0 / 3.0 - 8.0 / (405.0 * mean), sd - 1.0 / (36.0 * sd),
                       1.0 / 6.0 + 7.0 / (810.0 * mean), -1.0 / (72.0 * sd), 1.0 / (270.0 * mean)};
    table[SNN_POISSON_LEAST] = SNN_POISSON_NO_THRESHOLDS;
    table[SNN_POISSON_WHOLE] = (uint32_t)mean;
    for (int power = 0; power < 5; power++)
        table[SNN_POISSON_WHOLE + 1 + power] = snn_bits_f32((float)terms[power]);
}

SNN_COLD_FUNCTION void snn_fill_poisson_table(SNN_GLOBAL uint32_t *table, double mean) {
    for (int i = 0; i < SNN_POISSON_TABLE_WORDS; i++)
        table[i] = 0xffffffffU;
    mean = mean > 0.0 ? snn_min_f64(mean, SNN_POISSON_LARGEST_MEAN) : 0.0;
    table[SNN_POISSON_LEAST] = 0;
    if (mean > SNN_POISSON_TABLE_MAX_MEAN) {
        snn_expand_poisson_quantile(table, mean);
        return;
    }
    double chance = snn_exp_f64(-mean), cumulative = 0.0;
    for (int k = 0, next = SNN_POISSON_FIRST; next < SNN_POISSON_TABLE_WORDS - 1; k++) {
        cumulative += chance;
        chance *= mean / (k + 1);
        double words = snn_round_f64(cumulative * 0x1p32); /* that give k or less */
        if (words >= 0x1p32)
            return;
        if (words == 0.0)
            table[SNN_POISSON_LEAST]++;
        else
            table[next++] = (uint32_t)(words - 1.0);
    }
}

SNN_FUNCTION int32_t snn_large_count(SNN_GLOBAL const uint32_t *table, uint32_t word) {
    float normal = snn_normal_f32(word), excess = 0.0f;
    SNN_UNROLL
    for (int power = 4; power >= 0; power--)
        excess = snn_fma_f32(excess, normal, snn_f32_from_bits(table[SNN_POISSON_WHOLE + 1 + power]));
    return (int32_t)table[SNN_POISSON_WHOLE] + (int32_t)snn_floor_f32(excess);
}

SNN_FUNCTION int32_t snn_count_of_word(SNN_GLOBAL const uint32_t *table, uint32_t word) {
    SNN_GLOBAL const uint32_t *thresholds = table + SNN_POISSON_FIRST;
#ifdef __CUDACC__
    thresholds = (const uint32_t *)__builtin_assume_aligned(thresholds, 16); /* as all arrays of a pool are */
#endif
    uint32_t least = table[SNN_POISSON_LEAST], below = 0;
    SNN_UNROLL
    for (int i = 0; i < SNN_POISSON_BATCH; i++)
        below += word > thresholds[i];
    if (below == SNN_POISSON_BATCH) {
        while (word > thresholds[below])
            below++;
    }
    return least == SNN_POISSON_NO_THRESHOLDS ? snn_large_count(table, word) : (int32_t)(least + below);
}

SNN_FUNCTION int32_t snn_draw_count(SNN_GLOBAL const uint32_t *table, uint64_t key, uint32_t element, int64_t step) {
    return snn_count_of_word(table, snn_draw_word(key, element, step));
}
