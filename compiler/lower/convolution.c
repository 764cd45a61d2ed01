/* The geometry of convolutions and pooling, whose synapses are found by arithmetic. */
#include "compiler/lower/synapses.h"

enum { FEATURES = 2 };

static bool is_large(const Convolution *convolution, Side side) {
    return (side == SIDE_PRE) != convolution->is_transposed;
}

static const int64_t *shape_at(const Convolution *convolution, Side side) {
    return is_large(convolution, side) ? convolution->large : convolution->small;
}

int64_t features_at(const Convolution *convolution, Side side) { return shape_at(convolution, side)[FEATURES]; }

/* One more axis of a row-major index. */
static Expression *nest(Builder *builder, Expression *outer, int64_t length, Expression *inner) {
    return build_add(builder, build_multiply(builder, outer, build_int(builder, length)), inner);
}

/* Takes the last axis off a row-major index. */
static Expression *unnest(Builder *builder, Expression **index, int64_t length) {
    Expression *inner = build_remainder(builder, *index, build_int(builder, length));
    *index = build_quotient(builder, *index, build_int(builder, length));
    return inner;
}

/* A synapse, by the coordinates of its two ends and of its tap. */
typedef struct {
    Expression *large[3], *small[3], *tap[2];
} Coordinates;

static Expression *position_of(Builder *builder, const int64_t *shape, Expression *const *coordinates) {
    return nest(builder, nest(builder, coordinates[0], shape[1], coordinates[1]), shape[FEATURES],
                coordinates[FEATURES]);
}

static Expression *slot_of(Builder *builder, const Convolution *convolution, const Coordinates *at) {
    if (convolution->is_pooling)
        return build_multiply(builder, at->tap[0], build_int(builder, 0));
    Expression *slot = at->tap[0];
    if (!convolution->is_shared)
        slot = nest(builder, nest(builder, at->small[0], convolution->small[1], at->small[1]), convolution->kernel[0],
                    slot);
    slot = nest(builder, slot, convolution->kernel[1], at->tap[1]);
    for (Side side = SIDE_PRE; side <= SIDE_POST; side++)
        slot = nest(builder, slot, features_at(convolution, side),
                    (is_large(convolution, side) ? at->large : at->small)[FEATURES]);
    return slot;
}

static Seat seat_at(Builder *builder, const Convolution *convolution, const Coordinates *at, Expression *slot) {
    Expression *large = position_of(builder, convolution->large, at->large),
               *small = position_of(builder, convolution->small, at->small);
    return convolution->is_transposed ? (Seat){slot, small, large} : (Seat){slot, large, small};
}

/* The coordinate on the large side that tap 0 of a unit meets. */
static Expression *corner_of(Builder *builder, const Convolution *convolution, const Coordinates *at, int axis) {
    return build_subtract(builder,
                          build_multiply(builder, at->small[axis], build_int(builder, convolution->stride[axis])),
                          build_int(builder, convolution->padding[axis]));
}

static Expression *clamp(Builder *builder, Expression *value, int64_t most) {
    return build_binary(builder, OPERATION_MIN, build_binary(builder, OPERATION_MAX, value, build_int(builder, 0)),
                        build_int(builder, most));
}

static Block *walk_axis(Builder *builder, const Convolution *convolution, Block *block, bool is_from_large,
                        Coordinates *at, int axis) {
    Variable *counter = new_counter(builder, axis == 0 ? "y" : "x");
    Expression *kernel = build_int(builder, convolution->kernel[axis]),
               *stride = build_int(builder, convolution->stride[axis]);
    Expression *begin, *end;
    if (is_from_large) {
        Expression *reach = build_add(builder, at->large[axis],
                                      build_int(builder, convolution->padding[axis] + convolution->stride[axis]));
        begin = build_quotient(
            builder,
            build_binary(builder, OPERATION_MAX, build_subtract(builder, reach, kernel), build_int(builder, 0)),
            stride);
        end = clamp(builder, build_quotient(builder, reach, stride), convolution->small[axis]);
        at->small[axis] = build_variable(builder, counter);
    } else {
        Expression *corner = corner_of(builder, convolution, at, axis);
        begin = clamp(builder, corner, convolution->large[axis]);
        end = clamp(builder, build_add(builder, corner, kernel), convolution->large[axis]);
        at->large[axis] = build_variable(builder, counter);
    }
    at->tap[axis] = build_subtract(builder, at->large[axis], corner_of(builder, convolution, at, axis));
    return append_for(builder, block, counter, begin, end);
}

/* Lanes share the features of the other end. */
Block *walk_convolution(Builder *builder, const Convolution *convolution, Block *block, Walk walk, Seat *seat) {
    bool is_from_large = is_large(convolution, walk.side);
    Coordinates at = {0};
    Expression **own = is_from_large ? at.large : at.small, **other = is_from_large ? at.small : at.large;
    Expression *position = append_temporary(builder, block, "position", walk.position);
    for (int axis = FEATURES; axis >= 0; axis--)
        own[axis] =
            append_temporary(builder, block, "coordinate",
                             axis > 0 ? unnest(builder, &position, shape_at(convolution, walk.side)[axis]) : position);
    for (int axis = 0; axis < FEATURES; axis++)
        block = walk_axis(builder, convolution, block, is_from_large, &at, axis);
    other[FEATURES] = own[FEATURES];
    if (!convolution->is_pooling) {
        Variable *feature = new_counter(builder, "feature");
        block = append_share(builder, block, feature, build_int(builder, 0),
                             build_int(builder, features_at(convolution, other_side(walk.side))), walk);
        other[FEATURES] = build_variable(builder, feature);
    }
    *seat = seat_at(builder, convolution, &at, slot_of(builder, convolution, &at));
    return block;
}

Seat seat_in_convolution(Builder *builder, const Convolution *convolution, Expression *slot) {
    Coordinates at = {0};
    Expression *rest = slot;
    for (Side side = SIDE_POST; side >= SIDE_PRE; side--)
        (is_large(convolution, side) ? at.large : at.small)[FEATURES] =
            unnest(builder, &rest, features_at(convolution, side));
    for (int axis = 1; axis >= 0; axis--)
        at.tap[axis] = unnest(builder, &rest, convolution->kernel[axis]);
    for (int axis = 1; axis >= 0; axis--) {
        at.small[axis] = unnest(builder, &rest, convolution->small[axis]);
        at.large[axis] = clamp(builder, build_add(builder, corner_of(builder, convolution, &at, axis), at.tap[axis]),
                               convolution->large[axis] - 1);
    }
    return seat_at(builder, convolution, &at, slot);
}
