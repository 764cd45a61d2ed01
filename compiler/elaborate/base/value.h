/* What an expression stands for: scalar code with a dimension, or an array.
 *
 * An array is the code of its element at the placeholder `array_index`, and an extent. So the code of an elementwise
 * operation is that of the same operation on scalars, and no array but a constant table or data reaches the model. */
#pragma once

#include "compiler/elaborate/base/dimension.h"
#include "compiler/elaborate/base/limits.h"
#include "compiler/elaborate/base/report.h"
#include "compiler/ir/build_helpers.h"

typedef struct {
    Expression *size;
    int axis_count;
    Expression **axes;
    /* The rank of data is known only at run time: the axes of this view from `first_view_axis` on follow `axes`. */
    const DataView *view;
    int first_view_axis;
    /* A bool: whether `data[i]` turns out to be one value and not a row. NULL for all other arrays. */
    Expression *is_scalar;
    Expression *row, *scalar; /* while the array's code is `row`, `scalar` is simpler code for the one value */
} Extent;

typedef struct {
    Expression *code;     /* NULL after an error */
    const Extent *extent; /* NULL for a scalar */
    Dimension dimension;
    const SyntaxNames *labels; /* of the enum that it comes from */
    SourceSpan span;           /* what the user wrote for it; nowhere if it is all the library's */
} Value;

#define ERROR_VALUE ((Value){0})

static inline bool is_error(Value value) { return !value.code; }
static inline Value plain_value(Expression *code) { return (Value){.code = code}; }
/* Whether the value, and its size, are the same for all elements and steps. */
static inline bool is_for_all(Value value) {
    return is_fixed_at(value.code, BINDING_GROUP) && (!value.extent || is_fixed_at(value.extent->size, BINDING_GROUP));
}

/* Bool, int and real each widen to the next. */
static inline Type wider_type(Type first, Type second) { return first > second ? first : second; }
