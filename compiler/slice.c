/* Turns positions in a slice into the ids of its population. */
#include "compiler/slice.h"

Expression *slice_element(Builder *builder, const Slice *slice, Expression *position) {
    const Range *ranges = slice->ranges.items;
    if (slice->ranges.count == 1)
        return build_binary(builder, OPERATION_ADD, position, build_int(builder, ranges[0].begin));

    /* Each time that the position leaves a range, the id skips the part of that axis which the range leaves out. */
    Expression *id = position;
    int64_t first = 0, population_stride = 1, slice_stride = 1;
    for (size_t axis = slice->ranges.count; axis-- > 0;) {
        int64_t length = slice->population->shape.items[axis], kept = ranges[axis].end - ranges[axis].begin;
        first += ranges[axis].begin * population_stride;
        slice_stride *= kept;
        if (axis > 0 && kept < length) {
            Expression *turns =
                build_binary(builder, OPERATION_FLOOR_DIVIDE, position, build_int(builder, slice_stride));
            Expression *skipped = build_int(builder, (length - kept) * population_stride);
            id = build_binary(builder, OPERATION_ADD, id, build_binary(builder, OPERATION_MULTIPLY, turns, skipped));
        }
        population_stride *= length;
    }
    return build_binary(builder, OPERATION_ADD, id, build_int(builder, first));
}
