/* exp and the functions made from it: expm1, exprel, sinh, cosh, tanh and erf.
 *
 * All start by writing x as k log(2) + r with a whole k and a small r, so that exp(x) = 2^k exp(r). Limits on x are
 * written so that NaN passes through them. */
#pragma once

#include "runtime/kernel/maths_polynomials.h"

/* log(2) and 1 / log(2), each as a rounded value and what the rounding left out. */
#define SNN_LOG_2_F32 0x1.62e43p-1f
#define SNN_LOG_2_REST_F32 (-0x1.05c61p-29f)
#define SNN_LOG_2_F64 0x1.62e42fefa39efp-1
#define SNN_LOG_2_REST_F64 0x1.abc9e3b39803fp-56
#define SNN_LOG2_E_F32 0x1.715476p0f
#define SNN_LOG2_E_F64 0x1.71547652b82fep0
#define SNN_LOG2_E_REST_F64 0x1.777d0ffda0d24p-56

typedef struct {
    uint32_t k_bits; /* k is in the low bits */
    float k, r;
    float excess; /* expm1(r) / r - 1 */
} SnnExpPartsF32;

typedef struct {
    uint64_t k_bits;
    double k, r, excess;
} SnnExpPartsF64;

SNN_FUNCTION SnnExpPartsF32 snn_exp_parts_f32(float x) {
    float rounded = snn_fma_f32(x, SNN_LOG2_E_F32, SNN_ROUNDER_F32), k = rounded - SNN_ROUNDER_F32;
    float r = snn_fma_f32(k, -SNN_LOG_2_REST_F32, snn_fma_f32(k, -SNN_LOG_2_F32, x));
    SnnExpPartsF32 parts = {snn_bits_f32(rounded), k, r, r * snn_exp_polynomial_f32(r)};
    return parts;
}

SNN_FUNCTION SnnExpPartsF64 snn_exp_parts_f64(double x) {
    double rounded = fma(x, SNN_LOG2_E_F64, SNN_ROUNDER_F64), k = rounded - SNN_ROUNDER_F64;
    double r = fma(k, -SNN_LOG_2_REST_F64, fma(k, -SNN_LOG_2_F64, x));
    SnnExpPartsF64 parts = {snn_bits_f64(rounded), k, r, r * snn_exp_polynomial_f64(r)};
    return parts;
}

/* 2^k, from the low bits of k_bits. It must be a normal number. */
SNN_FUNCTION float snn_power_of_two_f32(uint32_t k_bits) { return snn_f32_from_bits((k_bits + 127) << 23); }
SNN_FUNCTION double snn_power_of_two_f64(uint64_t k_bits) { return snn_f64_from_bits((k_bits + 1023) << 52); }

/* x 2^k. Two factors reach overflow and the subnormals. */
SNN_FUNCTION float snn_scale_f32(float x, uint32_t k_bits) {
    return x * snn_power_of_two_f32(k_bits >> 1) * snn_power_of_two_f32(k_bits - (k_bits >> 1));
}

SNN_FUNCTION double snn_scale_f64(double x, uint64_t k_bits) {
    return x * snn_power_of_two_f64(k_bits >> 1) * snn_power_of_two_f64(k_bits - (k_bits >> 1));
}

SNN_FUNCTION float snn_at_most_f32(float x, float limit) { return x > limit ? limit : x; }
SNN_FUNCTION double snn_at_most_f64(double x, double limit) { return x > limit ? limit : x; }
SNN_FUNCTION float snn_at_least_f32(float x, float limit) { return x < limit ? limit : x; }
SNN_FUNCTION double snn_at_least_f64(double x, double limit) { return x < limit ? limit : x; }

/* Between x and -limit or limit, the one nearest to zero. */
SNN_FUNCTION float snn_limit_f32(float x, float limit) {
    return snn_abs_f32(x) > limit ? snn_flip_sign_f32(limit, x) : x;
}

SNN_FUNCTION double snn_limit_f64(double x, double limit) { return fabs(x) > limit ? snn_flip_sign_f64(limit, x) : x; }

SNN_FUNCTION float snn_exp_f32(float x) {
    SnnExpPartsF32 parts = snn_exp_parts_f32(snn_limit_f32(x, 128.0f));
    return snn_scale_f32(1.0f + snn_fma_f32(parts.excess, parts.r, parts.r), parts.k_bits);
}

SNN_FUNCTION double snn_exp_f64(double x) {
    SnnExpPartsF64 parts = snn_exp_parts_f64(snn_limit_f64(x, 1024.0));
    return snn_scale_f64(1.0 + fma(parts.excess, parts.r, parts.r), parts.k_bits);
}

/* exp(x + rest) for |rest| < 2^-40, with little more error than the last rounding. */
SNN_FUNCTION double snn_exp_of_sum(double x, double rest) {
    double limited = snn_limit_f64(x, 1024.0);
    double rounded = fma(limited, SNN_LOG2_E_F64, SNN_ROUNDER_F64), k = rounded - SNN_ROUNDER_F64;
    double r = fma(k, -SNN_LOG_2_F64, limited), r_rest = fma(k, -SNN_LOG_2_REST_F64, fabs(x) < 1024.0 ? rest : 0.0);
    double head = 1.0 + r, excess = r * snn_exp_polynomial_f64(r);
    double tail = fma(excess, r, fma(fma(excess, r, head), r_rest, 1.0 - head + r));
    return snn_scale_f64(head + tail, snn_bits_f64(rounded));
}

/* expm1(x) / 2^16, which stays finite as far as exprel and sinh do. */
SNN_FUNCTION float snn_scaled_expm1_f32(SnnExpPartsF32 parts) {
    float scale = snn_power_of_two_f32(parts.k_bits - 16);
    return snn_fma_f32(scale, snn_fma_f32(parts.excess, parts.r, parts.r), scale - 0x1p-16f);
}

SNN_FUNCTION double snn_scaled_expm1_f64(SnnExpPartsF64 parts) {
    double scale = snn_power_of_two_f64(parts.k_bits - 16);
    return fma(scale, fma(parts.excess, parts.r, parts.r), scale - 0x1p-16);
}

/* The parts of x, limited to the range of the two functions above. */
SNN_FUNCTION SnnExpPartsF32 snn_expm1_parts_f32(float x) {
    return snn_exp_parts_f32(snn_at_most_f32(snn_at_least_f32(x, -20.0f), 94.0f));
}

SNN_FUNCTION SnnExpPartsF64 snn_expm1_parts_f64(double x) {
    return snn_exp_parts_f64(snn_at_most_f64(snn_at_least_f64(x, -40.0), 717.0));
}

SNN_FUNCTION float snn_expm1_f32(float x) {
    float result = snn_scaled_expm1_f32(snn_expm1_parts_f32(x)) * 0x1p16f;
    return snn_abs_f32(x) < 0x1p-25f ? x : result;
}

SNN_FUNCTION double snn_expm1_f64(double x) {
    double result = snn_scaled_expm1_f64(snn_expm1_parts_f64(x)) * 0x1p16;
    return fabs(x) < 0x1p-54 ? x : result;
}

/* expm1(x) / x, and 1 at 0. A float below 2^-100 is flushed to zero, as a var would be. */
SNN_FUNCTION float snn_exprel_f32(float x) {
    SnnExpPartsF32 parts = snn_expm1_parts_f32(x);
    float quotient = snn_divide_moderate_f32(snn_scaled_expm1_f32(parts), snn_at_most_f32(x, 94.0f)) * 0x1p16f;
    return parts.k == 0.0f ? 1.0f + parts.excess : x < -0x1p100f ? 0.0f : quotient;
}

SNN_FUNCTION double snn_exprel_f64(double x) {
    SnnExpPartsF64 parts = snn_expm1_parts_f64(x);
    double divisor = snn_at_most_f64(x, 717.0) * 0x1p-16;
    return parts.k == 0.0 ? 1.0 + parts.excess : snn_scaled_expm1_f64(parts) / divisor;
}

/* expm1(|x|) / 2, which is finite wherever sinh and cosh are. */
SNN_FUNCTION float snn_half_expm1_f32(float x) {
    return snn_scaled_expm1_f32(snn_exp_parts_f32(snn_at_most_f32(snn_abs_f32(x), 94.0f))) * 0x1p15f;
}

SNN_FUNCTION double snn_half_expm1_f64(double x) {
    return snn_scaled_expm1_f64(snn_exp_parts_f64(snn_at_most_f64(fabs(x), 717.0))) * 0x1p15;
}

SNN_FUNCTION float snn_sinh_f32(float x) {
    float half_up = snn_half_expm1_f32(x), finite = snn_at_most_f32(half_up, 0x1p30f);
    float result = snn_flip_sign_f32(snn_fma_f32(finite / (finite + 0.5f), 0.5f, half_up), x);
    return snn_abs_f32(x) < 0x1p-12f ? x : result;
}

SNN_FUNCTION double snn_sinh_f64(double x) {
    double half_up = snn_half_expm1_f64(x), finite = snn_at_most_f64(half_up, 0x1p60);
    double result = snn_flip_sign_f64(fma(finite / (finite + 0.5), 0.5, half_up), x);
    return fabs(x) < 0x1p-27 ? x : result;
}

SNN_FUNCTION float snn_cosh_f32(float x) {
    float half_exp = snn_half_expm1_f32(x) + 0.5f;
    return half_exp + 0.25f / half_exp;
}

SNN_FUNCTION double snn_cosh_f64(double x) {
    double half_exp = snn_half_expm1_f64(x) + 0.5;
    return half_exp + 0.25 / half_exp;
}

SNN_FUNCTION float snn_tanh_f32(float x) {
    float scaled = snn_scaled_expm1_f32(snn_exp_parts_f32(snn_at_most_f32(2.0f * snn_abs_f32(x), 20.0f)));
    float result = snn_flip_sign_f32(scaled / (scaled + 0x1p-15f), x);
    return snn_abs_f32(x) < 0x1p-13f ? x : result;
}

SNN_FUNCTION double snn_tanh_f64(double x) {
    double scaled = snn_scaled_expm1_f64(snn_exp_parts_f64(snn_at_most_f64(2.0 * fabs(x), 40.0)));
    double result = snn_flip_sign_f64(scaled / (scaled + 0x1p-15), x);
    return fabs(x) < 0x1p-27 ? x : result;
}

SNN_FUNCTION float snn_erf_f32(float x) {
    float size = snn_at_most_f32(snn_abs_f32(x), 4.0f);
    float inner = snn_fma_f32(snn_erf_polynomial_f32(size * size), size, size);
    float outer = 1.0f - snn_exp_f32(snn_fma_f32(-size, size, snn_erfc_polynomial_f32(size - 1.0f)));
    return snn_flip_sign_f32(size < 1.0f ? inner : outer, x);
}

SNN_FUNCTION double snn_erf_f64(double x) {
    double size = snn_at_most_f64(fabs(x), 6.0);
    double inner = fma(snn_erf_polynomial_f64(size * size), size, size);
    double outer = 1.0 - snn_exp_f64(fma(-size, size, snn_erfc_polynomial_f64(size - 1.0)));
    return snn_flip_sign_f64(size < 1.0 ? inner : outer, x);
}
