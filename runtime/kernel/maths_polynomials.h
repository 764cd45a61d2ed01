/* The polynomials inside the maths functions.
 *
 * Each comment gives the function approximated and the interval. The fits minimise the largest relative error of the
 * final result (Lawson's algorithm), and were repeated after rounding each coefficient, lowest first.
 *
 * Those behind a normal draw sum even and odd powers apart, which halves the wait in loops that do not vectorise. */
#pragma once

#include "runtime/kernel/maths_exact.h"

/* (exp(r) - 1 - r) / r^2 for |r| <= 0.3468. */
SNN_FUNCTION float snn_exp_polynomial_f32(float r) {
    float sum = 0x1.6b714ep-10f;
    sum = snn_fma_f32(sum, r, 0x1.1227aap-7f);
    sum = snn_fma_f32(sum, r, 0x1.555718p-5f);
    sum = snn_fma_f32(sum, r, 0x1.5554bp-3f);
    return snn_fma_f32(sum, r, 0x1.fffffep-2f);
}

SNN_FUNCTION double snn_exp_polynomial_f64(double r) {
    double sum = 0x1.1f1a343608b3dp-29;
    sum = fma(sum, r, 0x1.af5f448200f1ap-26);
    sum = fma(sum, r, 0x1.27e51340a29b6p-22);
    sum = fma(sum, r, 0x1.71ddf80410a44p-19);
    sum = fma(sum, r, 0x1.a01a018e0a8ep-16);
    sum = fma(sum, r, 0x1.a01a01b006d61p-13);
    sum = fma(sum, r, 0x1.6c16c16c1ab0ap-10);
    sum = fma(sum, r, 0x1.111111110f65p-7);
    sum = fma(sum, r, 0x1.555555555554dp-5);
    sum = fma(sum, r, 0x1.5555555555559p-3);
    return fma(sum, r, 0x1p-1);
}

/* (log(1 + f) - f) / f^2 for -0.2930 <= f <= 0.4143. */
SNN_FUNCTION float snn_log_polynomial_f32(float f) {
    float square = f * f, even = -0x1.384298p-4f, odd = 0x1.08614ep-3f;
    even = snn_fma_f32(even, square, -0x1.0f40b6p-3f);
    odd = snn_fma_f32(odd, square, 0x1.226e14p-3f);
    even = snn_fma_f32(even, square, -0x1.5425b4p-3f);
    odd = snn_fma_f32(odd, square, 0x1.99a418p-3f);
    even = snn_fma_f32(even, square, -0x1.000432p-2f);
    odd = snn_fma_f32(odd, square, 0x1.55555p-2f);
    even = snn_fma_f32(even, square, -0x1.fffff8p-2f);
    return snn_fma_f32(odd, f, even);
}

/* 2 (atanh(s) - s - s^3 / 3) / s^5 for z = s^2 <= 0.02944. */
SNN_FUNCTION double snn_atanh_polynomial_f64(double z) {
    double sum = 0x1.0e42bbb674d06p-3;
    sum = fma(sum, z, 0x1.0f7fe87dad681p-3);
    sum = fma(sum, z, 0x1.3b1eec11269ep-3);
    sum = fma(sum, z, 0x1.745ce9e35aa52p-3);
    sum = fma(sum, z, 0x1.c71c722d6607ap-3);
    sum = fma(sum, z, 0x1.2492492457d64p-2);
    return fma(sum, z, 0x1.9999999999b3p-2);
}

/* (sin(r) - r) / r^3 for z = r^2 and |r| <= 0.795 (double: 0.7855). */
SNN_FUNCTION float snn_sin_polynomial_f32(float z) {
    float sum = -0x1.991c94p-13f;
    sum = snn_fma_f32(sum, z, 0x1.1106c8p-7f);
    return snn_fma_f32(sum, z, -0x1.555544p-3f);
}

SNN_FUNCTION double snn_sin_polynomial_f64(double z) {
    double sum = 0x1.5d9391cffcefcp-33;
    sum = fma(sum, z, -0x1.ae5e686e09f71p-26);
    sum = fma(sum, z, 0x1.71de357af2a04p-19);
    sum = fma(sum, z, -0x1.a01a019c1603bp-13);
    sum = fma(sum, z, 0x1.111111110f8a6p-7);
    return fma(sum, z, -0x1.5555555555549p-3);
}

/* (cos(r) - 1 + r^2 / 2) / r^4, likewise. */
SNN_FUNCTION float snn_cos_polynomial_f32(float z) {
    float sum = 0x1.99defep-16f;
    sum = snn_fma_f32(sum, z, -0x1.6c0c16p-10f);
    return snn_fma_f32(sum, z, 0x1.55554ap-5f);
}

SNN_FUNCTION double snn_cos_polynomial_f64(double z) {
    double sum = -0x1.8fb16250a5deep-37;
    sum = fma(sum, z, 0x1.1ee9f1b4ed658p-29);
    sum = fma(sum, z, -0x1.27e4f81345344p-22);
    sum = fma(sum, z, 0x1.a01a019cc014ap-16);
    sum = fma(sum, z, -0x1.6c16c16c15224p-10);
    return fma(sum, z, 0x1.555555555554cp-5);
}

/* (atan(x) - x) / x^3 for z = x^2 <= 1. */
SNN_FUNCTION float snn_atan_polynomial_f32(float z) {
    float sum = 0x1.7eb5b4p-9f;
    sum = snn_fma_f32(sum, z, -0x1.0c1de8p-6f);
    sum = snn_fma_f32(sum, z, 0x1.61f27p-5f);
    sum = snn_fma_f32(sum, z, -0x1.3551f4p-4f);
    sum = snn_fma_f32(sum, z, 0x1.b4defep-4f);
    sum = snn_fma_f32(sum, z, -0x1.230a98p-3f);
    sum = snn_fma_f32(sum, z, 0x1.9978ecp-3f);
    return snn_fma_f32(sum, z, -0x1.5554dcp-2f);
}

SNN_FUNCTION double snn_atan_polynomial_f64(double z) {
    double sum = 0x1.bb7257bc623e1p-17;
    sum = fma(sum, z, -0x1.3ee7f88ae89afp-13);
    sum = fma(sum, z, 0x1.b39e98c0c6bc4p-11);
    sum = fma(sum, z, -0x1.79f6ea6cbc05bp-9);
    sum = fma(sum, z, 0x1.d776d21f893a4p-8);
    sum = fma(sum, z, -0x1.c75fb48c6ea4ap-7);
    sum = fma(sum, z, 0x1.68227dd2323cep-6);
    sum = fma(sum, z, -0x1.e9e3ee52ad472p-6);
    sum = fma(sum, z, 0x1.2c271eff0d8bep-5);
    sum = fma(sum, z, -0x1.59a04a198a68ap-5);
    sum = fma(sum, z, 0x1.82d95bd287b2bp-5);
    sum = fma(sum, z, -0x1.ae5dfc98a169cp-5);
    sum = fma(sum, z, 0x1.e1bb8a254833p-5);
    sum = fma(sum, z, -0x1.110e4e97c1093p-4);
    sum = fma(sum, z, 0x1.3b1366429b8aep-4);
    sum = fma(sum, z, -0x1.745d11a61f32ep-4);
    sum = fma(sum, z, 0x1.c71c717f4637bp-4);
    sum = fma(sum, z, -0x1.249249237c98cp-3);
    sum = fma(sum, z, 0x1.99999999954c2p-3);
    return fma(sum, z, -0x1.5555555555525p-2);
}

/* erf(x) / x - 1 for z = x^2 <= 1. */
SNN_FUNCTION float snn_erf_polynomial_f32(float z) {
    float sum = 0x1.4c5cb4p-14f;
    sum = snn_fma_f32(sum, z, -0x1.a5197ap-11f);
    sum = snn_fma_f32(sum, z, 0x1.542fecp-8f);
    sum = snn_fma_f32(sum, z, -0x1.b7fec4p-6f);
    sum = snn_fma_f32(sum, z, 0x1.ce2d52p-4f);
    sum = snn_fma_f32(sum, z, -0x1.81274p-2f);
    return snn_fma_f32(sum, z, 0x1.06eba8p-3f);
}

SNN_FUNCTION double snn_erf_polynomial_f64(double z) {
    double sum = -0x1.ac17d93cb0bfp-31;
    sum = fma(sum, z, 0x1.d73ca46ee6f7ap-27);
    sum = fma(sum, z, -0x1.5c0ba4f084a48p-23);
    sum = fma(sum, z, 0x1.b9807a3b458ep-20);
    sum = fma(sum, z, -0x1.f4ca5b34bc8acp-17);
    sum = fma(sum, z, 0x1.f9a2bb43bfdf8p-14);
    sum = fma(sum, z, -0x1.c02db03fa5491p-11);
    sum = fma(sum, z, 0x1.565bccf9069b3p-8);
    sum = fma(sum, z, -0x1.b82ce311f6fa1p-6);
    sum = fma(sum, z, 0x1.ce2f21a040bp-4);
    sum = fma(sum, z, -0x1.812746b0379b5p-2);
    return fma(sum, z, 0x1.06eba8214db68p-3);
}

/* log(1 - erf(x)) + x^2 for u = x - 1 and 1 <= x <= 4 (double: 6). */
SNN_FUNCTION float snn_erfc_polynomial_f32(float u) {
    float sum = -0x1.2d7384p-10f;
    sum = snn_fma_f32(sum, u, 0x1.27b4e2p-7f);
    sum = snn_fma_f32(sum, u, -0x1.5010bep-5f);
    sum = snn_fma_f32(sum, u, 0x1.41119p-3f);
    sum = snn_fma_f32(sum, u, -0x1.47258ap-1f);
    return snn_fma_f32(sum, u, -0x1.b2ff82p-1f);
}

SNN_FUNCTION double snn_erfc_polynomial_f64(double u) {
    double sum = 0x1.31c2b8ccbe208p-36;
    sum = fma(sum, u, -0x1.8e36e8b8115a5p-32);
    sum = fma(sum, u, 0x1.b7151be6ad1bcp-29);
    sum = fma(sum, u, -0x1.da911d05e1166p-27);
    sum = fma(sum, u, 0x1.0a67e0aca7f9cp-27);
    sum = fma(sum, u, 0x1.3f7216c6524f2p-22);
    sum = fma(sum, u, -0x1.2ede366e2871cp-19);
    sum = fma(sum, u, 0x1.48a12c9fc10fp-17);
    sum = fma(sum, u, -0x1.c9cbacbefb975p-16);
    sum = fma(sum, u, 0x1.b9efee97e12e1p-16);
    sum = fma(sum, u, 0x1.f1a783f4003dp-13);
    sum = fma(sum, u, -0x1.033f379d03d46p-9);
    sum = fma(sum, u, 0x1.48c9d223928fep-7);
    sum = fma(sum, u, -0x1.5477f09194de2p-5);
    sum = fma(sum, u, 0x1.4150fb973b0cp-3);
    sum = fma(sum, u, -0x1.4726c001b068bp-1);
    return fma(sum, u, -0x1.b2ff7e4f54544p-1);
}

/* The ratio of these two is sqrt(2) erfinv(x) / x for w = -log(1 - x^2) <= 21.6. */
SNN_FUNCTION float snn_quantile_numerator_f32(float w) {
    float square = w * w, even = 0x1.9bb168p-23f, odd = 0x1.f238f2p-15f;
    even = snn_fma_f32(even, square, 0x1.2a6c72p-10f);
    odd = snn_fma_f32(odd, square, 0x1.9a6cd8p-7f);
    even = snn_fma_f32(even, square, 0x1.74c682p-4f);
    odd = snn_fma_f32(odd, square, 0x1.ca2f3cp-2f);
    even = snn_fma_f32(even, square, 0x1.40d932p0f);
    return snn_fma_f32(odd, w, even);
}

SNN_FUNCTION float snn_quantile_denominator_f32(float w) {
    float square = w * w, even = 0x1.04b494p-12f, odd = 0x1.f6b3fap-19f;
    odd = snn_fma_f32(odd, square, 0x1.2f07d2p-9f);
    even = snn_fma_f32(even, square, 0x1.1bebfcp-5f);
    odd = snn_fma_f32(odd, square, 0x1.85fb5cp-4f);
    even = snn_fma_f32(even, square, 0x1p0f);
    return snn_fma_f32(odd, w, even);
}
