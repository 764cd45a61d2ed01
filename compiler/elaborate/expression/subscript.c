/* `a[i, j]`, `a[i]`, `a[lo..hi]` and `a[indices]`. Each comes down to a flat index into the array's code.
 *
 * The checks go around the whole flat index. So one that fails at run time gives index 0, which can always be read. */
#include "compiler/elaborate/expression/array.h"

#include "compiler/elaborate/expression/expression.h"
#include "compiler/elaborate/expression/foreign.h"

#include <inttypes.h>

enum { MAX_SUBSCRIPTS = SHAPE_LENGTH - SHAPE_AXES };

/* An index, or a range if it has an end. */
typedef struct {
    Expression *begin, *end;
    SourceSpan span;
} Subscript;

typedef struct {
    const Context *context;
    Builder *builder;
    Value array;
    const char *name; /* for messages */
    SourceSpan span;
    const Subscript *subscripts;
    int count;
} Access;

static const char *describe_axis(const Access *access, int axis, const Expression *length) {
    Arena *arena = access->context->arena;
    const char *name = access->count > 1 ? arena_format(arena, "axis %d of %s", axis, access->name) : access->name;
    if (!is_literal(length))
        return name;
    return arena_format(arena, "%s, whose length is %" PRId64, name, length->literal.integer);
}

static Expression *check_bound(const Access *access, int axis, Expression *bound, Expression *condition,
                               Expression *value) {
    if (is_literal(condition) && condition->literal.integer)
        return value;
    const Subscript *subscript = &access->subscripts[axis];
    Expression *length = axis_length(access->context, access->array.extent, axis);
    return require(access->context, subscript->span, condition, value, bound, "%s {} is out of range for %s",
                   subscript->end ? "the bound" : "the index", describe_axis(access, axis, length));
}

static Expression *check_subscript(const Access *access, int axis, Expression *value) {

    Expression *begin = access->subscripts[axis].begin, *end = access->subscripts[axis].end;
    Expression *length = axis_length(access->context, access->array.extent, axis);
    if (end) {
        Expression *fits = build_and(access->builder, build_at_most(access->builder, begin, end),
                                     build_at_most(access->builder, end, length));
        value = check_bound(access, axis, end, fits, value);
        return check_bound(access, axis, begin, is_at_least(access->builder, begin, 0), value);
    }
    Expression *fits =
        build_and(access->builder, is_at_least(access->builder, begin, 0), build_less(access->builder, begin, length));
    return check_bound(access, axis, begin, fits, value);
}

/* `comparison` is between the number of subscripts and the rank. */
static Expression *check_access(const Access *access, Operation comparison, Expression *value) {
    const Context *context = access->context;
    const Extent *extent = access->array.extent;
    for (int axis = access->count - 1; axis >= 0; axis--)
        value = check_subscript(access, axis, value);
    /* The size carries the checks of the shapes that this array was made from. */
    if (extent->size->may_fail)
        value = require(context, access->span, is_at_least(context->builder, extent->size, 0), value, NULL,
                        "%s has no valid shape", access->name);
    if (!extent->view)
        return value;
    Expression *rank = array_rank(context, extent);
    Expression *fits = build_binary(access->builder, comparison, build_int(context->builder, access->count), rank);
    return require(context, access->span, fits, value, rank, "%s is indexed on %d ax%cs, but has {}", access->name,
                   access->count, access->count == 1 ? 'i' : 'e');
}

/* Row-major, over the axes that have subscripts. `rest` counts through the ranges among them. */
static Expression *leading_index(const Access *access, int count, Expression *rest) {
    const Subscript *last = &access->subscripts[count - 1];
    Expression *position = last->begin;
    if (last->end) {
        Expression *length = build_subtract(access->builder, last->end, last->begin);
        position = build_add(access->builder, position, build_binary(access->builder, OPERATION_MODULO, rest, length));
        rest = build_floor_divide(access->builder, rest, length);
    }
    if (count == 1)
        return position;
    Expression *length = axis_length(access->context, access->array.extent, count - 1);
    Expression *outer = build_multiply(access->builder, leading_index(access, count - 1, rest), length);
    return build_add(access->builder, outer, position);
}

static Expression *element_code(const Access *access) {
    Expression *index = check_access(access, OPERATION_EQUAL, leading_index(access, access->count, NULL));
    return element_at(access->context, access->array, index);
}

/* The number of elements that one index on the subscripted axes selects. */
static Expression *tail_size(const Access *access) {
    const Context *context = access->context;
    const Extent *extent = access->array.extent;
    if (!extent->view)
        return new_extent(context, extent->axis_count - access->count, extent->axes + access->count)->size;
    Expression *leading = axis_length(context, extent, 0);
    for (int axis = 1; axis < access->count; axis++)
        leading = build_multiply(access->builder, leading, axis_length(context, extent, axis));
    leading = build_max(access->builder, leading, build_int(context->builder, 1));
    return build_floor_divide(access->builder, extent->size, leading);
}

static Extent *part_extent(const Access *access, Expression *tail) {
    const Context *context = access->context;
    const Extent *whole = access->array.extent;
    ExpressionList axes = {0};
    Expression *size = tail;
    for (int axis = 0; axis < access->count; axis++) {
        const Subscript *subscript = &access->subscripts[axis];
        if (subscript->end) {
            LIST_PUSH(context->arena, &axes, build_subtract(access->builder, subscript->end, subscript->begin));
            size = build_multiply(access->builder, size, axes.items[axes.count - 1]);
        }
    }
    for (int axis = access->count; axis < whole->axis_count; axis++)
        LIST_PUSH(context->arena, &axes, whole->axes[axis]);
    Extent *part = new_extent(context, (int)axes.count, axes.items);
    /* A row's size does not depend on which row it is. */
    bool is_row = size == tail && is_literal(size);
    part->size = is_row ? size : check_access(access, OPERATION_LESS_EQUAL, size);
    part->view = whole->view;
    if (whole->view)
        part->first_view_axis =
            whole->first_view_axis + (access->count > whole->axis_count ? access->count - whole->axis_count : 0);
    return part;
}

static Value part_of_array(const Access *access) {
    const Context *context = access->context;
    Expression *tail = tail_size(access), *index = array_index(context);
    Expression *leading = leading_index(access, access->count, build_floor_divide(access->builder, index, tail));
    Expression *flat = build_add(access->builder, build_multiply(access->builder, leading, tail),
                                 build_binary(access->builder, OPERATION_MODULO, index, tail));
    Extent *extent = part_extent(access, tail);
    Value part = access->array;
    part.extent = extent;
    part.code = element_at(context, access->array, check_access(access, OPERATION_LESS_EQUAL, flat));
    if (extent->axis_count == 0) {
        extent->is_scalar = build_equal(access->builder, array_rank(context, access->array.extent),
                                        build_int(context->builder, access->count));
        extent->row = part.code;
        extent->scalar = element_code(access);
    }
    return part;
}

static Value access_array(const Access *access) {
    bool is_element = !access->array.extent->view && access->count == access->array.extent->axis_count;
    for (int i = 0; i < access->count; i++)
        is_element &= !access->subscripts[i].end;
    if (!is_element)
        return part_of_array(access);
    Value element = access->array;
    element.code = element_code(access);
    element.extent = NULL;
    return element;
}

Value array_item(const Context *context, Value array, Expression *index) {
    if (array.extent->axis_count == 1 && !array.extent->view) {
        array.code = element_at(context, array, index);
        array.extent = NULL;
        return array;
    }
    Subscript subscript = {.begin = index, .span = array.span};
    return fold_array(
        context, access_array(&(Access){context, context->builder, array, "the array", array.span, &subscript, 1}));
}

/* Indices that are arrays pick an element each. */
static Value gather(const Access *access, Subscript *subscripts, Value *indices) {
    const Context *context = access->context;
    Value result = combine(context, access->span, indices, access->count);
    bool is_complete = access->array.extent->view || access->count == access->array.extent->axis_count;
    for (int i = 0; i < access->count; i++) {
        is_complete &= !subscripts[i].end;
        subscripts[i].begin = indices[i].code;
    }
    if (is_error(result))
        return result;
    if (!is_complete) {
        error_at(context, access->span, "an array of indices picks single elements, so every axis needs an index");
        return ERROR_VALUE;
    }
    result.code = element_code(access);
    result.dimension = access->array.dimension;
    result.labels = access->array.labels;
    return result;
}

/* Fills in the subscript, and returns its index or the beginning of its range. */
static Value read_subscript(const Context *context, const SyntaxExpression *syntax, Subscript *subscript) {
    Value begin;
    if (syntax->kind == SYNTAX_RANGE) {
        begin = elaborate_int(context, syntax->range.begin, "the bound of a range");
        subscript->end = elaborate_int(context, syntax->range.end, "the bound of a range").code;
        if (!subscript->end)
            return ERROR_VALUE;
    } else {
        begin = elaborate_value(context, syntax);
        begin = expect_plain(context, is_array(begin) ? begin : expect_scalar(context, begin), TYPE_INT, "an index");
    }
    subscript->begin = begin.code;
    subscript->span = syntax->span;
    return begin;
}

static const char *name_array(const Context *context, const SyntaxExpression *base) {
    if (base->kind == SYNTAX_NAME)
        return arena_format(context->arena, "'%s'", base->name);
    return base->kind == SYNTAX_FIELD ? arena_format(context->arena, "'%s'", base->field.name.text) : "the array";
}

/* Lowering checks the index, since only the run knows how many synapses there are. */
static Value pick_synapse(const Context *context, const SyntaxExpression *syntax, Value synapses,
                          const Subscript *subscript, bool is_gather) {
    if (syntax->index.indices.count > 1 || subscript->end || is_gather) {
        error_at(context, syntax->span, "this projection has no shape, so one index picks a synapse of it");
        return ERROR_VALUE;
    }
    synapses.code = element_at(context, synapses, subscript->begin);
    return synapses;
}

Value elaborate_subscript(const Context *context, const SyntaxExpression *syntax) {
    size_t count = syntax->index.indices.count;
    Subscript *subscripts = ARENA_ARRAY(context->arena, Subscript, count);
    Value *indices = ARENA_ARRAY(context->arena, Value, count);
    Value array;
    if (!read_for_index(context, syntax->index.base, count == 1, &array))
        array = elaborate_array(context, syntax->index.base);
    bool is_valid = !is_error(array), is_gather = false;
    for (size_t i = 0; i < count; i++) {
        indices[i] = read_subscript(context, syntax->index.indices.items[i], &subscripts[i]);
        is_valid &= !is_error(indices[i]);
        is_gather |= indices[i].extent != NULL;
    }
    if (!is_valid)
        return ERROR_VALUE;
    if (!array.extent)
        return pick_synapse(context, syntax, array, subscripts, is_gather);
    const char *name = name_array(context, syntax->index.base);
    int rank = array.extent->view ? MAX_SUBSCRIPTS : array.extent->axis_count;
    if (count > (size_t)rank) {
        error_at(context, syntax->span, "%s is indexed on %zu axes, but has %s%d", name, count,
                 array.extent->view ? "at most " : "", rank);
        return ERROR_VALUE;
    }
    Access access = {context, context->builder, array, name, syntax->span, subscripts, (int)count};
    return is_gather ? gather(&access, subscripts, indices) : access_array(&access);
}
