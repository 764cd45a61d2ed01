/* Physical dimensions, as powers of the units that numbers have in memory. */
#pragma once

#include "runtime/abi/units.h"
#include "support/arena.h"

typedef struct {
    int exponents[SNN_BASE_UNITS];
    bool is_free; /* a bare 0 or inf, which fits any */
} Dimension;

#define NO_DIMENSION ((Dimension){.is_free = false})
#define FREE_DIMENSION ((Dimension){.is_free = true})
#define TIME_DIMENSION ((Dimension){.exponents = {SNN_EXPONENT_SCALE}})

Dimension unit_dimension(SnnUnit unit);
bool has_unit(Dimension dimension);
/* The dimension itself, or no dimension in place of a free one. */
Dimension fixed_dimension(Dimension dimension);

/* Tells whether two dimensions are compatible, and stores their common dimension in `first`. */
bool unify_dimensions(Dimension *first, Dimension second);
/* Multiplies by a power of `factor`. Fails if an exponent is too large or too fine to hold. */
bool multiply_dimension(Dimension *product, Dimension factor, double power);

/* The unit of a dimension: "mV/ms", or "" for none. */
const char *unit_text(Arena *arena, Dimension dimension);
/* A phrase for messages: "is in mV" or "has no unit". */
const char *describe_dimension(Arena *arena, Dimension dimension);
