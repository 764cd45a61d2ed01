#include "compiler/elaborate/expression/axes.h"

#include "compiler/elaborate/expression/array.h"
#include "compiler/elaborate/group/shape.h"

const Extent *extent_of_shape(const Context *context, Shape shape) {
    Expression **axes = ARENA_ARRAY(context->arena, Expression *, shape.count);
    for (size_t axis = 0; axis < shape.count; axis++)
        axes[axis] = build_int(context->builder, shape.items[axis]);
    return new_extent(context, (int)shape.count, axes);
}

static Expression *hash_axis(Builder *builder, Expression *hash, Expression *length) {
    Expression *mixed = build_multiply(builder, hash, build_int(builder, INT64_C(0x4f1bbcdcbfa53e0b)));
    return build_select(builder, build_equal(builder, length, build_int(builder, 1)), hash,
                        build_add(builder, mixed, length));
}

/* Hashes a shape into one int, because the rank of data is unknown. A flat array's hash is its size, unless that is
 * 1. */
static Expression *hash_axes(const Context *context, const Extent *extent) {
    Builder *builder = context->builder;
    Expression *hash = build_int(builder, 0);
    for (int axis = 0; axis < extent->axis_count; axis++)
        hash = hash_axis(builder, hash, extent->axes[axis]);
    if (!extent->view)
        return hash;
    uint32_t first_serial = builder->local_count + 1;
    Variable *local = new_local(builder, "axes", TYPE_INT), *entry = new_local(builder, "entry", TYPE_INT);
    Block body = {0};
    append_declare(builder, &body, local, hash);
    hash = build_variable(builder, local);
    Expression *rank = build_load(builder, extent->view->shape, build_int(builder, SHAPE_RANK));
    Block *loop = append_for(builder, &body, entry, build_int(builder, SHAPE_AXES + extent->first_view_axis),
                             build_add(builder, rank, build_int(builder, SHAPE_AXES)));
    append_assign(builder, loop, hash,
                  hash_axis(builder, hash, build_load(builder, extent->view->shape, build_variable(builder, entry))));
    append_statement(builder, &body, STATEMENT_RETURN, 1, &hash);
    return build_block(builder, TYPE_INT, body, first_serial);
}

static bool is_surely_flat(const Extent *extent) { return !extent->view && extent->axis_count <= 1; }

static Expression *is_flat(const Context *context, const Extent *extent, Expression *hash) {
    Builder *builder = context->builder;
    if (is_surely_flat(extent))
        return build_bool(builder, true);
    Expression *flat =
        build_or(builder, build_equal(builder, hash, extent->size), is_at_most(builder, extent->size, 1));
    return extent->is_scalar ? build_or(builder, extent->is_scalar, flat) : flat;
}

Expression *have_same_axes(const Context *context, const Extent *first, const Extent *second) {
    if (is_surely_flat(first) && is_surely_flat(second))
        return build_equal(context->builder, first->size, second->size);
    return build_equal(context->builder, hash_axes(context, first), hash_axes(context, second));
}

Expression *are_compatible(const Context *context, const Extent *first, const Extent *second) {
    Builder *builder = context->builder;
    if (is_surely_flat(first) || is_surely_flat(second))
        return build_bool(builder, true);
    Expression *one = hash_axes(context, first), *other = hash_axes(context, second);
    return build_or(builder, build_or(builder, is_flat(context, first, one), is_flat(context, second, other)),
                    build_equal(builder, one, other));
}

Value expect_shape(const Context *context, Value value, Shape shape, const Extent *also, const char *what) {
    value = prefer_scalar(context, value);
    if (is_error(value) || !value.extent || is_surely_flat(value.extent) || shape.count == 1)
        return value;
    Builder *builder = context->builder;
    Expression *hash = hash_axes(context, value.extent), *fits = is_flat(context, value.extent, hash);
    const Extent *wanted[] = {extent_of_shape(context, shape), also};
    for (size_t i = 0; i < COUNT_OF(wanted) && wanted[i]; i++)
        fits = build_or(builder, fits, build_equal(builder, hash, hash_axes(context, wanted[i])));
    const char *message =
        shape.count > 1
            ? arena_format(context->arena,
                           "the shape %s or a flat array, but this array has another shape, whose first axis is {} "
                           "long; does it need to be transposed?",
                           spell_shape(context->arena, shape))
            : "a flat array, but this one has several axes, of which the first is {} long; flatten it in the order of "
              "the elements, transposed first if need be";
    size_t error_count = context->diagnostics->error_count;
    Extent *checked = arena_copy(context->arena, value.extent, sizeof *checked);
    checked->size = require(context, value.span, fits, checked->size, axis_length(context, checked, 0), "%s needs %s",
                            what, message);
    value.extent = checked;
    return context->diagnostics->error_count == error_count ? value : ERROR_VALUE;
}
