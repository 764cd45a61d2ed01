/* sin, cos and tan of doubles, under the names that the x86-64 vector function ABI gives each instruction set. */
#include "runtime/kernel/cpu/lanes.h"

#ifdef SNN_HAS_VECTOR_CALLS

typedef enum { SINE, COSINE, TANGENT } Ratio;

SNN_FUNCTION double ratio_of(Ratio ratio, SnnAngleF64 angle, double x) {
    double sine = snn_sine_f64(angle, 0), cosine = snn_sine_f64(angle, 1);
    return ratio == COSINE ? cosine : snn_flip_sign_f64(ratio == SINE ? sine : sine / cosine, x);
}

SNN_CLONED static double ratio_of_any(Ratio ratio, double x) {
    return ratio_of(ratio, snn_reduce_angle_f64(fabs(x)), x);
}

SNN_FUNCTION void find_ratios(Ratio ratio, int lanes, const double *angles, double *results) {
    int64_t any_huge = 0;
    _Pragma("GCC unroll 1") for (int lane = 0; lane < lanes; lane++) {
        results[lane] = ratio_of(ratio, snn_reduce_moderate_angle(fabs(angles[lane])), angles[lane]);
        any_huge |= fabs(angles[lane]) >= SNN_HUGE_ANGLE;
    }
    for (int lane = 0; any_huge && lane < lanes; lane++)
        results[lane] = ratio_of_any(ratio, angles[lane]);
}

#define DEFINE_VECTOR_FORM(name, ratio, letter, lanes, isa)                                                            \
    typedef double name##_##letter##_vector __attribute__((vector_size(8 * (lanes))));                                 \
    name##_##letter##_vector name##_##letter(name##_##letter##_vector x) __asm__("_ZGV" #letter "N" #lanes             \
                                                                                 "v_" #name);                          \
    __attribute__((target(isa))) name##_##letter##_vector name##_##letter(name##_##letter##_vector x) {                \
        name##_##letter##_vector results;                                                                              \
        find_ratios(ratio, lanes, (const double *)&x, (double *)&results);                                             \
        return results;                                                                                                \
    }

/* A definition under the declared name would make GCC write vector forms of its own. */
#define DEFINE_FORMS(name, ratio)                                                                                      \
    double name##_scalar(double x) __asm__(#name);                                                                     \
    double name##_scalar(double x) { return ratio_of_any(ratio, x); }                                                  \
    DEFINE_VECTOR_FORM(name, ratio, b, 2, "sse2")                                                                      \
    DEFINE_VECTOR_FORM(name, ratio, c, 4, "avx")                                                                       \
    DEFINE_VECTOR_FORM(name, ratio, d, 4, "avx2,fma")                                                                  \
    DEFINE_VECTOR_FORM(name, ratio, e, 8, "avx512f,fma")

DEFINE_FORMS(snn_lane_sin, SINE)
DEFINE_FORMS(snn_lane_cos, COSINE)
DEFINE_FORMS(snn_lane_tan, TANGENT)

#endif
