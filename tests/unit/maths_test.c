/* The portable maths functions against the long double functions of the C library, and against definitions. */
#include "runtime/kernel/maths.h"
#include "runtime/kernel/random.h"
#include "tests/unit/suite.h"

#include <float.h>

enum { SAMPLES = 60000 };

typedef struct {
    const char *name;
    float (*f32)(float);
    double (*f64)(double);
    long double (*exact)(long double);
    double ulps;
} Unary;

static long double exprell(long double x) {
    if (x == 0 || x == INFINITY)
        return x == 0 ? 1 : x;
    return expm1l(x) / x;
}

#define UNARY(name, ulps)                                                                                              \
    { #name, snn_##name##_f32, snn_##name##_f64, name##l, ulps }
static const Unary unaries[] = {
    UNARY(exp, 1.1),   UNARY(expm1, 2),    UNARY(exprel, 2.5), UNARY(log, 1.5), UNARY(log1p, 2), UNARY(log2, 2),
    UNARY(log10, 2.5), UNARY(sqrt, 0.501), UNARY(sin, 2.5),    UNARY(cos, 2.5), UNARY(tan, 4),   UNARY(atan, 2),
    UNARY(sinh, 2.5),  UNARY(cosh, 2),     UNARY(tanh, 3),     UNARY(erf, 1.5), UNARY(floor, 0), UNARY(ceil, 0),
};

/* Each is also tried negated, and rounded to float. The last two are the float and the double that lie closest to a
 * multiple of pi / 2. */
static const double specials[] = {
    0,
    DBL_TRUE_MIN,
    DBL_MIN,
    FLT_TRUE_MIN,
    FLT_MIN,
    1e-20,
    0.5,
    1 - 0x1p-24,
    1 - 0x1p-53,
    1,
    1 + 0x1p-52,
    1 + 0x1p-23,
    M_PI_2,
    2,
    2.5,
    3,
    M_PI,
    88.72,
    88.73,
    89.41,
    89.42,
    93.25,
    93.27,
    103.9,
    104,
    709.78,
    709.79,
    710.47,
    710.48,
    716.3,
    716.4,
    745.1,
    745.2,
    0x1p24 - 1,
    0x1p30,
    0x1p53 - 1,
    0x1p53,
    1e22,
    FLT_MAX,
    DBL_MAX,
    INFINITY,
    NAN,
    0x1.f37c8ap95,
    0x1.6ac5b262ca1ffp849,
};

static double special(int i) { return i % 2 ? -specials[i / 2] : specials[i / 2]; }

static double unit_sample(uint64_t i) { return (double)(snn_mix(i) >> 11) * 0x1p-52 - 1; }

/* In turn: any double, any float, near 1, and evenly within a power of two from 2^-5 to 2^10. */
static double sample(uint64_t i) {
    uint64_t bits = snn_mix(~i);
    if (i % 5 == 0)
        return snn_f64_from_bits(bits);
    if (i % 5 == 1)
        return snn_f32_from_bits((uint32_t)bits);
    if (i % 5 == 2)
        return 1 + ldexp(unit_sample(i), -(int)(bits % 30));
    return ldexp(unit_sample(i), (int)(bits % 16) - 5);
}

static bool is_same(double a, double b) { return isnan(a) ? isnan(b) : snn_bits_f64(a) == snn_bits_f64(b); }

/* The error in units of the last place. A wrong NaN, infinity or sign counts as an infinite error. */
static double error_in_ulps(double got, long double exact, bool is_float) {
    double rounded = is_float ? (float)exact : (double)exact;
    if (!isfinite(got) || !isfinite(rounded) || exact == 0 || !signbit(got) != !signbit(rounded))
        return is_same(got, rounded) ? 0 : INFINITY;
    int exponent = ilogbl(fmaxl(fabsl(exact), is_float ? FLT_MIN : DBL_MIN));
    return (double)ldexpl(fabsl(got - exact), (is_float ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - exponent);
}

static void check_error(const char *name, double x, double y, double got, long double exact, bool is_float,
                        double ulps) {
    if (error_in_ulps(got, exact, is_float) > ulps)
        ck_abort_msg("%s(%a, %a) in %s is %a, not %La", name, x, y, is_float ? "float" : "double", got, exact);
}

START_TEST(functions_of_one_argument_are_accurate) {
    const Unary *function = &unaries[_i];
    for (int i = 0; i < SAMPLES; i++) {
        double x = i < 2 * COUNT(specials) ? special(i) : sample((uint64_t)i);
        float narrow = (float)x;
        check_error(function->name, x, 0, function->f64(x), function->exact(x), false, function->ulps);
        bool is_flushed = function->f32 == snn_exprel_f32 && narrow < -0x1p100f;
        check_error(function->name, narrow, 0, function->f32(narrow), is_flushed ? 0 : function->exact(narrow), true,
                    function->ulps);
    }
}
END_TEST

static long double floored_modulo(long double a, long double b) {
    long double rest = fmodl(a, b);
    if (rest == 0)
        return copysignl(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static void check_binaries(double x, double y) {
    float a = (float)x, b = (float)y;
    check_error("pow", x, y, snn_pow_f64(x, y), powl(x, y), false, 2);
    check_error("pow", a, b, snn_pow_f32(a, b), powl(a, b), true, 0.501);
    check_error("atan2", x, y, snn_atan2_f64(x, y), atan2l(x, y), false, 2.5);
    check_error("atan2", a, b, snn_atan2_f32(a, b), atan2l(a, b), true, 2.5);
    check_error("modulo", x, y, snn_modulo_f64(x, y), floored_modulo(x, y), false, 0.501);
    check_error("modulo", a, b, snn_modulo_f32(a, b), floored_modulo(a, b), true, 0.501);
}

START_TEST(functions_of_two_arguments_are_accurate) {
    for (int i = 0; i < 2 * COUNT(specials); i++)
        for (int j = 0; j < 2 * COUNT(specials); j++)
            check_binaries(special(i), special(j));
    for (uint64_t i = 0; i < SAMPLES; i++) {
        double x = sample(i), y = sample(snn_mix(i));
        check_binaries(x, i % 4 ? y : round(y));
        check_binaries(fabs(x), 740 * unit_sample(i + SAMPLES) / log(fabs(x)));
    }
}
END_TEST

START_TEST(whole_powers_and_their_logarithms_are_exact) {
    for (int k = -1074; k < 1024; k++)
        ck_assert(snn_log2_f64(ldexp(1, k)) == k && snn_pow_f64(2, k) == ldexp(1, k));
    for (int k = -149; k < 128; k++)
        ck_assert(snn_log2_f32(ldexpf(1, k)) == (float)k && snn_pow_f32(2, (float)k) == ldexpf(1, k));
    for (int k = -307; k <= 308; k++)
        ck_assert_msg(snn_log10_f64((double)powl(10, k)) == k, "log10(1e%d)", k);
    for (int k = -37; k <= 38; k++)
        ck_assert_msg(snn_log10_f32((float)powl(10, k)) == (float)k, "log10(1e%d)", k);
    for (int base = 2; base < 2000; base++) {
        double power = 1;
        for (int k = 0; power < 0x1p53; k++) {
            ck_assert_msg(snn_pow_f64(base, k) == power, "%d^%d", base, k);
            ck_assert(power > 0x1p24 || snn_pow_f32((float)base, (float)k) == power);
            power *= base;
        }
        ck_assert(snn_pow_f64(base * base, 0.5) == base);
    }
}
END_TEST

START_TEST(identities_hold_exactly) {
    for (uint64_t i = 0; i < 5000; i++) {
        double x = sample(i);
        float narrow = (float)x;
        ck_assert(is_same(snn_pow_f64(x, 2), x * x) && is_same(snn_pow_f32(narrow, 2), narrow * narrow));
        ck_assert(is_same(snn_pow_f64(x, 1), x) && is_same(snn_pow_f32(narrow, 1), narrow));
    }
    ck_assert(snn_exp_f32(0) == 1 && snn_exprel_f32(0) == 1 && snn_cos_f32(0) == 1 && snn_cosh_f32(0) == 1);
    ck_assert(snn_exp_f64(0) == 1 && snn_exprel_f64(0) == 1 && snn_cos_f64(0) == 1 && snn_cosh_f64(0) == 1);
    ck_assert(snn_tanh_f32(50) == 1 && snn_erf_f32(50) == 1 && snn_expm1_f32(-50) == -1);
    ck_assert(snn_tanh_f64(50) == 1 && snn_erf_f64(50) == 1 && snn_expm1_f64(-50) == -1);
}
END_TEST

START_TEST(halves_round_up) {
    const double cases[][2] = {{0.5, 1},
                               {-0.5, 0},
                               {2.5, 3},
                               {-2.5, -2},
                               {-2.75, -3},
                               {0.5 - 0x1p-25, 0},
                               {-0.5 - 0x1p-24, -1},
                               {-1e-30, 0},
                               {0x1p23 + 1, 0x1p23 + 1},
                               {0x1p100, 0x1p100},
                               {INFINITY, INFINITY},
                               {NAN, NAN}};
    for (int i = 0; i < COUNT(cases); i++)
        ck_assert(is_same(snn_round_f64(cases[i][0]), cases[i][1]) &&
                  is_same(snn_round_f32((float)cases[i][0]), cases[i][1]));
    ck_assert(snn_round_f64(0.5 - 0x1p-54) == 0 && snn_round_f64(0x1p52 + 1) == 0x1p52 + 1);
}
END_TEST

START_TEST(selections_keep_nan) {
    for (int i = 0; i < 2 * COUNT(specials); i++) {
        float a = (float)special(i);
        for (int j = 0; j < 2 * COUNT(specials); j++) {
            float b = (float)special(j), tie = a == b ? b : NAN;
            double least = islessgreater(a, b) ? fminf(a, b) : tie, most = islessgreater(a, b) ? fmaxf(a, b) : tie;
            ck_assert(is_same(snn_min_f32(a, b), least) && is_same(snn_min_f64(a, b), least));
            ck_assert(is_same(snn_max_f32(a, b), most) && is_same(snn_max_f64(a, b), most));
        }
        double sign = islessgreater(a, 0) ? copysignf(1, a) : a;
        ck_assert(is_same(snn_sign_f32(a), sign) && is_same(snn_sign_f64(a), sign));
    }
    ck_assert(snn_flush_f32(-0x1.fp-101f) == 0 && snn_flush_f32(-0x1p-100f) == -0x1p-100f && isnan(snn_flush_f32(NAN)));
    ck_assert(snn_flush_f64(-0x1.fp-901) == 0 && snn_flush_f64(-0x1p-900) == -0x1p-900 && isnan(snn_flush_f64(NAN)));
}
END_TEST

START_TEST(real_division_floors_as_in_python) {
    const double cases[][3] = {{7, 2, 3},
                               {-7, 2, -4},
                               {7, -2, -4},
                               {-7, -2, 3},
                               {1, 0.1, 9},
                               {6, -3, -2},
                               {-0.0, 3, -0.0},
                               {-1, -3, 0},
                               {1, INFINITY, 0},
                               {-1, INFINITY, -1},
                               {INFINITY, 2, NAN},
                               {-1, 0, -INFINITY},
                               {0x1p100, 0.25, 0x1p102}};
    for (int i = 0; i < COUNT(cases); i++) {
        ck_assert_msg(is_same(snn_floor_divide_f64(cases[i][0], cases[i][1]), cases[i][2]), "case %d", i);
        ck_assert_msg(is_same(snn_floor_divide_f32((float)cases[i][0], (float)cases[i][1]), cases[i][2]), "case %d", i);
    }
}
END_TEST

START_TEST(integer_operations_are_total) {
    for (int64_t a = -20; a <= 20; a++) {
        for (int64_t b = -20; b <= 20; b++) {
            int64_t quotient = b == 0 ? 0 : (int64_t)floor((double)a / (double)b);
            ck_assert_int_eq(snn_floor_divide_i64(a, b), quotient);
            ck_assert_int_eq(snn_modulo_i64(a, b), b == 0 ? 0 : a - quotient * b);
        }
    }
    ck_assert(snn_floor_divide_i64(INT64_MIN, -1) == INT64_MIN && snn_modulo_i64(INT64_MIN, -1) == 0);
    ck_assert(snn_add_i64(INT64_MAX, 1) == INT64_MIN && snn_subtract_i64(INT64_MIN, 1) == INT64_MAX);
    ck_assert(snn_multiply_i64(INT64_MAX, 2) == -2 && snn_abs_i64(INT64_MIN) == INT64_MIN && snn_abs_i64(-3) == 3);
    ck_assert(snn_sign_i64(-9) == -1 && snn_sign_i64(0) == 0 && snn_sign_i64(9) == 1);
    ck_assert(snn_to_i64(-2.9) == -2 && snn_to_i64(NAN) == 0);
    ck_assert(snn_to_i64(0x1p63) == INT64_MAX && snn_to_i64(-INFINITY) == INT64_MIN);
}
END_TEST

START_TEST(times_round_with_decimal_intent) {
    for (int hundredths = -1000; hundredths < 100000; hundredths++) {
        double time = hundredths / 100.0;
        int64_t nearest = snn_floor_divide_i64(hundredths + 5, 10);
        if (snn_steps(time, 0.1) != nearest || snn_steps((float)time, 0.1) != nearest)
            ck_abort_msg("%g is not %lld steps", time, (long long)nearest);
    }
    ck_assert_int_eq(snn_steps(0.149999999, 0.1), 1);
    ck_assert_int_eq(snn_steps(1e9, 0.1), 10000000000);
    ck_assert(snn_steps(INFINITY, 0.1) == INT64_MAX && snn_steps(1e300, 0.1) == INT64_MAX && snn_steps(NAN, 0.1) == 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("maths");
    TCase *tests = tcase_create("maths");
    tcase_add_loop_test(tests, functions_of_one_argument_are_accurate, 0, COUNT(unaries));
    tcase_add_test(tests, functions_of_two_arguments_are_accurate);
    tcase_add_test(tests, whole_powers_and_their_logarithms_are_exact);
    tcase_add_test(tests, identities_hold_exactly);
    tcase_add_test(tests, halves_round_up);
    tcase_add_test(tests, selections_keep_nan);
    tcase_add_test(tests, real_division_floors_as_in_python);
    tcase_add_test(tests, integer_operations_are_total);
    tcase_add_test(tests, times_round_with_decimal_intent);
    suite_add_tcase(suite, tests);
    return suite;
}
