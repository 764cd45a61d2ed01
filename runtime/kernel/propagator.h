/* The exact step of a linear system x' = A x + b with constant A and b:
 *
 *     x(t + dt) = x + (exp(A dt) - I) x + (integral from 0 to dt of exp(A s) ds) b
 *
 * Both matrices come from a Taylor series over a short step, which is then doubled. Nothing is inverted or
 * diagonalised, so singular and defective matrices are no special case. Keeping I out of the exponential preserves the
 * digits of slow rates, however many doublings a fast rate or an awkward unit forces. */
#pragma once

#include "runtime/kernel/maths_exact.h"

SNN_FUNCTION void snn_multiply_matrices(int n, const double *left, const double *right, double *product) {
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++) {
            double sum = 0.0;
            for (int i = 0; i < n; i++)
                sum += left[row * n + i] * right[i * n + column];
            product[row * n + column] = sum;
        }
    }
}

/* mean = I + X / 2! + X^2 / 3! + ..., for a norm of X up to 1/4. An entry at the end of a chain of n variables starts
 * only at X^(n - 1), hence the extra terms. */
SNN_FUNCTION void snn_sum_mean_series(int n, const double *x, double *mean, double *product) {
    for (int i = 0; i < n * n; i++)
        mean[i] = 0.0;
    for (int term = 13 + n; term >= 2; term--) {
        snn_multiply_matrices(n, x, mean, product);
        for (int i = 0; i < n * n; i++)
            mean[i] = product[i] / term;
        for (int i = 0; i < n * n; i += n + 1)
            mean[i] += 1.0;
    }
}

/* From exp(X) - I and the mean of exp over [0, X], the same for 2 X. */
SNN_FUNCTION void snn_double_step(int n, double *change, double *mean, double *product) {
    snn_multiply_matrices(n, change, mean, product);
    for (int i = 0; i < n * n; i++)
        mean[i] += 0.5 * product[i];
    snn_multiply_matrices(n, change, change, product);
    for (int i = 0; i < n * n; i++)
        change[i] = 2.0 * change[i] + product[i];
}

/* `a` is n x n and row-major. `result` gets exp(A dt) - I and then the integral, or NaN if A dt is not finite.
 * `scratch` holds 3 n^2 doubles. */
SNN_COLD_FUNCTION void snn_propagate(int n, const double *a, double dt, double *result, double *scratch) {
    int entries = n * n, doublings = 0;
    double *change = result, *mean = result + entries, *x = scratch, *product = scratch + entries;
    double norm = 0.0, scale = 1.0;
    for (int i = 0; i < entries; i++)
        norm += fabs(a[i] * dt);
    if (!(norm < SNN_INFINITY)) {
        for (int i = 0; i < 2 * entries; i++)
            result[i] = SNN_NAN;
        return;
    }
    for (; norm * scale > 0.25; doublings++)
        scale *= 0.5;
    for (int i = 0; i < entries; i++)
        x[i] = a[i] * dt * scale;
    snn_sum_mean_series(n, x, mean, product);
    snn_multiply_matrices(n, x, mean, change);
    for (; doublings > 0; doublings--)
        snn_double_step(n, change, mean, product);
    for (int i = 0; i < entries; i++)
        mean[i] *= dt;
}
