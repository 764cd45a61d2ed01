/* The matrix exponential and its integral against closed forms. */
#include "runtime/kernel/propagator.h"
#include "tests/unit/suite.h"

enum { MAX_ENTRIES = 64 };

typedef struct {
    double values[2 * MAX_ENTRIES];
} Result;

static Result propagate(int n, const double *a, double dt) {
    Result result;
    double scratch[3 * MAX_ENTRIES];
    snn_propagate(n, a, dt, result.values, scratch);
    return result;
}

/* Every entry must be right relative to its own size. */
static void assert_entries(Result result, const long double *exact, int count) {
    for (int i = 0; i < count; i++)
        ck_assert_msg(fabsl(result.values[i] - exact[i]) <= 2e-13L * fabsl(exact[i]), "entry %d is %.17g, not %.17Lg",
                      i, result.values[i], exact[i]);
}

START_TEST(one_rate_of_any_size) {
    for (int exponent = -290; exponent <= 290; exponent++) {
        double rate = exponent < 3 && exponent % 2 ? pow(10, exponent) : -pow(10, exponent);
        long double change = expm1l(rate * 0.5L), exact[] = {change, change / rate};
        assert_entries(propagate(1, &rate, 0.5), exact, 2);
    }
}
END_TEST

START_TEST(stiff_and_badly_scaled_pairs) {
    const double pairs[][3] = {
        {-0.1, -2, 4}, {-1e-7, -1e7, 1}, {-1e9, -0.05, 1e-9}, {-0.1, -2, 1e30}, {-0.1, -2, 1e-30}};
    const double dt = 0.1, p = pairs[_i][0], q = pairs[_i][1], coupling = pairs[_i][2], a[] = {p, coupling, 0, q};
    long double first = expm1l((long double)p * dt), second = expm1l((long double)q * dt),
                ratio = coupling / ((long double)p - q);
    long double exact[] = {first,     ratio * (first - second),         0, second,
                           first / p, ratio * (first / p - second / q), 0, second / q};
    assert_entries(propagate(2, a, dt), exact, 8);
}
END_TEST

START_TEST(equal_time_constants) {
    const double dt = 3, rate = -0.5, a[] = {rate, 1, 0, rate};
    long double change = expm1l(rate * dt), bump = dt * expl(rate * dt);
    long double exact[] = {change, bump, 0, change, change / rate, (bump - change / rate) / rate, 0, change / rate};
    assert_entries(propagate(2, a, dt), exact, 8);
}
END_TEST

START_TEST(a_chain_of_integrators) {
    const int n = 8;
    const double dt = 0.01;
    double a[MAX_ENTRIES] = {0};
    long double exact[2 * MAX_ENTRIES] = {0};
    for (int row = 0; row < n; row++) {
        for (int links = 0; row + links < n; links++) {
            int entry = row * n + row + links;
            a[entry] = links == 1;
            exact[entry] = links == 0 ? 0 : powl(dt, links) / tgammal(links + 1);
            exact[n * n + entry] = powl(dt, links + 1) / tgammal(links + 2);
        }
    }
    assert_entries(propagate(n, a, dt), exact, 2 * n * n);
}
END_TEST

START_TEST(an_oscillator) {
    const double dt = 2, speed = 10, a[] = {0, speed, -speed, 0};
    long double sine = sinl(speed * dt), dip = cosl(speed * dt) - 1;
    long double exact[] = {dip, sine, -sine, dip, sine / speed, -dip / speed, dip / speed, sine / speed};
    assert_entries(propagate(2, a, dt), exact, 8);
}
END_TEST

START_TEST(a_matrix_that_is_not_finite_gives_nan) {
    const double a[] = {-1, _i == 0 ? NAN : -INFINITY, 0, -1};
    Result result = propagate(2, a, 0.1);
    for (int i = 0; i < 8; i++)
        ck_assert(isnan(result.values[i]));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("propagator");
    TCase *tests = tcase_create("propagator");
    tcase_add_loop_test(tests, stiff_and_badly_scaled_pairs, 0, 5);
    tcase_add_loop_test(tests, a_matrix_that_is_not_finite_gives_nan, 0, 2);
    tcase_add_test(tests, one_rate_of_any_size);
    tcase_add_test(tests, equal_time_constants);
    tcase_add_test(tests, a_chain_of_integrators);
    tcase_add_test(tests, an_oscillator);
    suite_add_tcase(suite, tests);
    return suite;
}
