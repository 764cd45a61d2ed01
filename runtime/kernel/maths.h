/* The maths functions of the language, with equal bits on every backend.
 *
 * Each has a float form, snn_NAME_f32, and a double form, snn_NAME_f64. They treat zeros, subnormals, infinities and
 * NaN as C's library does, unless their comment says otherwise, but never touch errno. Only the sign and payload of a
 * NaN can differ between machines. All vectorise, except modulo, floor_divide and the double forms of sin, cos and tan,
 * which call a function for huge arguments. */
#pragma once

#include "runtime/kernel/maths_exact.h"
#include "runtime/kernel/maths_exponential.h"
#include "runtime/kernel/maths_integer.h"
#include "runtime/kernel/maths_logarithm.h"
#include "runtime/kernel/maths_trigonometry.h"
