/* Arithmetic on dimensions. Exponents are multiples of 1 / SNN_EXPONENT_SCALE, so that roots compare exactly. */
#include "compiler/elaborate/base/dimension.h"

#include <limits.h>
#include <math.h>
#include <string.h>

Dimension unit_dimension(SnnUnit unit) {
    Dimension dimension = {0};
    memcpy(dimension.exponents, unit.exponents, sizeof unit.exponents);
    return dimension;
}

bool has_unit(Dimension dimension) {
    return memcmp(dimension.exponents, NO_DIMENSION.exponents, sizeof dimension.exponents) != 0;
}

Dimension fixed_dimension(Dimension dimension) {
    dimension.is_free = false;
    return dimension;
}

bool unify_dimensions(Dimension *first, Dimension second) {
    if (first->is_free)
        *first = second;
    return second.is_free || memcmp(first->exponents, second.exponents, sizeof second.exponents) == 0;
}

bool multiply_dimension(Dimension *product, Dimension factor, double power) {
    for (int i = 0; i < SNN_BASE_UNITS; i++) {
        if (factor.exponents[i] == 0)
            continue;
        double exponent = product->exponents[i] + power * factor.exponents[i];
        if (!(fabs(exponent) < INT_MAX) || fabs(exponent - round(exponent)) > 1e-4)
            return false;
        product->exponents[i] = (int)round(exponent);
    }
    /* Zero stays zero in every unit, until a unit is named. */
    product->is_free = (product->is_free || factor.is_free) && !has_unit(*product) && !has_unit(factor);
    return true;
}

const char *unit_text(Arena *arena, Dimension dimension) {
    char text[SNN_UNIT_TEXT_SIZE];
    snn_format_unit(dimension.exponents, text, sizeof text);
    return arena_copy(arena, text, strlen(text));
}

const char *describe_dimension(Arena *arena, Dimension dimension) {
    return has_unit(dimension) ? arena_format(arena, "is in %s", unit_text(arena, dimension)) : "has no unit";
}
