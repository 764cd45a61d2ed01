/* Lowers reductions. One thread adds each result, in double, in an order that depends on nothing but the model. A whole
 * group is first reduced to partial results: one for each source of a projection, or about the root of any other count.
 */
#include "compiler/lower/passes.h"

#include <math.h>

typedef struct {
    Hoister *hoister;
    Lowering *lowering;
    Builder *builder;
    const Reduced *reduced;
    Owner owner;
    int64_t instances; /* that have results of their own */
    Block task;
    Expression *total, *count;
} Reducer;

static int64_t count_instances(const Lowering *lowering, const Reduced *reduced) {
    return reduced->reduction.axis != AXIS_BATCH && reduced->variance & VARIES_BY_INSTANCE ? lowering->model->batch : 1;
}

int64_t count_shaped(Owner owner) {
    const Shape *shape = owner.population ? &owner.population->shape : &owner.projection->shape;
    int64_t count = 1;
    for (size_t axis = 0; axis < shape->count; axis++)
        count *= shape->items[axis];
    return count;
}

/* Of one instance, along the features or one end of a projection. */
static int64_t count_results(const Reduction *reduction) {
    if (reduction->axis == AXIS_FEATURES)
        return count_shaped(reduction->owner) / count_features(reduction->owner);
    return slice_at(reduction->owner.projection, reduction->axis == AXIS_INCOMING ? SIDE_POST : SIDE_PRE)->size;
}

Array *new_reduced_array(Lowering *lowering, const Reduced *reduced, Type type) {
    const Reduction *reduction = &reduced->reduction;
    int64_t instances = count_instances(lowering, reduced);
    Grain grain = instances > 1 ? GRAIN_EACH : GRAIN_SHARED;
    if (reduction->axis == AXIS_GROUP || (reduction->axis == AXIS_BATCH && !(reduced->variance & VARIES_BY_ELEMENT)))
        grain = GRAIN_GLOBAL;
    if (reduction->axis == AXIS_GROUP || reduction->axis == AXIS_BATCH || reduction->kind == REDUCTION_CUMSUM)
        return new_cells(lowering, reduction->owner, "reduced", type, grain);
    Array *array =
        new_sized(lowering, "reduced", type, build_int(lowering->builder, count_results(reduction)), instances);
    array->grain = grain;
    return array;
}

/* ---- One thread's total ---- */

Expression *empty_total(Builder *builder, const Reduction *reduction, Type type) {
    int sign = reduction->kind == REDUCTION_MAXIMUM ? -1 : reduction->kind == REDUCTION_MINIMUM;
    return is_real(type) ? build_real(builder, sign ? sign * (double)INFINITY : 0)
                         : build_int(builder, sign * INT64_MAX);
}

Expression *add_term(Builder *builder, const Reduction *reduction, Expression *total, Expression *term) {
    Operation operation = reduction->kind == REDUCTION_MAXIMUM   ? OPERATION_MAX
                          : reduction->kind == REDUCTION_MINIMUM ? OPERATION_MIN
                                                                 : OPERATION_ADD;
    return build_binary(builder, operation, total, term);
}

void require_finite(Lowering *lowering, Block *block, const Reduction *reduction, Expression *result) {
    Builder *builder = lowering->builder;
    if (is_real(result->type) && reduction->kind != REDUCTION_MAXIMUM && reduction->kind != REDUCTION_MINIMUM)
        append_requirement(lowering, block,
                           build_less(builder, build_unary(builder, OPERATION_ABS, result),
                                      build_literal(builder, result->type, (Literal){.real = INFINITY})),
                           new_site(lowering, reduction->span, "a sum is NaN or out of range"), NULL);
}

static Block *open_total(Reducer *reducer) {
    Builder *builder = reducer->builder;
    reducer->task = (Block){0};
    Block *block = open_update_stage(reducer->lowering, &reducer->task);
    reducer->total = append_temporary(
        builder, block, "total", empty_total(builder, &reducer->reduced->reduction, reducer->reduced->operand->type));
    reducer->count = append_temporary(builder, block, "count", build_int(builder, 0));
    return block;
}

static void add_to_total(const Reducer *reducer, Block *block, Expression *value, Expression *count) {
    Builder *builder = reducer->builder;
    append_assign(builder, block, reducer->total,
                  add_term(builder, &reducer->reduced->reduction, reducer->total, value));
    append_assign(builder, block, reducer->count, build_add(builder, reducer->count, count));
}

/* Adds the operand at the cursor, which is computed in the model's precision. */
static Block add_operand(const Reducer *reducer) {
    Builder *builder = reducer->builder;
    Block code = {0}, block = {0};
    Expression *value = append_temporary(builder, &block, "value", build_whole(builder, reducer->total->type, 0));
    append_assign(builder, &code, value, append_temporary(builder, &code, "operand", reducer->reduced->operand));
    append_hoisted(reducer->hoister, CODE_STEP, &block,
                   with_cells(reducer->lowering, (View){.owner = reducer->owner}, code));
    add_to_total(reducer, &block, value, build_int(builder, 1));
    return block;
}

static void store_total(const Reducer *reducer, Block *block, Expression *cell) {
    Lowering *lowering = reducer->lowering;
    Builder *builder = reducer->builder;
    const Reduction *reduction = &reducer->reduced->reduction;
    Expression *value = reducer->total;
    if (reduction->kind == REDUCTION_MEAN)
        value =
            build_binary(builder, OPERATION_DIVIDE, value,
                         build_convert(builder, TYPE_DOUBLE,
                                       build_binary(builder, OPERATION_MAX, reducer->count, build_int(builder, 1))));
    append_assign(builder, block, cell, value);
    require_finite(lowering, block, reduction, cell);
}

static void close_total(Reducer *reducer, Expression *threads) {
    add_setup_task(reducer->hoister, new_update_stage(reducer->lowering), threads, reducer->task);
}

static Expression *cell_at_cursor(const Reducer *reducer) {
    return load_cell(reducer->lowering, reducer->owner, reducer->reduced->result,
                     read_builtin(reducer->lowering, reducer->lowering->cursor.index));
}

/* ---- The axes ---- */

static void add_synapses(const Reducer *reducer, Block *block, Side side, Expression *position) {
    walk_synapses(synapses_of(reducer->lowering, reducer->owner.projection), block,
                  (Walk){.side = side, .position = position}, add_operand(reducer));
}

/* Neighbouring threads read neighbouring elements. */
static void add_strided(const Reducer *reducer, Block *block, Expression *first, int64_t stride) {
    Builder *builder = reducer->builder;
    Variable *index = new_counter(builder, "index");
    block = append_share(builder, block, index, build_int(builder, 0), build_int(builder, count_shaped(reducer->owner)),
                         (Walk){.lane = first, .lanes = build_int(builder, stride)});
    append_block(builder, open_element(reducer->lowering, reducer->owner, block, build_variable(builder, index)),
                 add_operand(reducer));
}

static void reduce_group(Reducer *reducer) {
    Lowering *lowering = reducer->lowering;
    Builder *builder = reducer->builder;
    const Projection *projection = reducer->owner.projection;
    bool is_by_source = !reducer->owner.population && projection->rule.kind != RULE_CONVOLUTION;
    int64_t parts = is_by_source ? projection->pre.size : (int64_t)sqrt((double)count_shaped(reducer->owner));
    Expression *threads = build_int(builder, parts * reducer->instances), *thread = element_number(lowering);
    Array *totals = new_sized(lowering, "totals", reducer->reduced->operand->type, threads, 1),
          *counts = new_sized(lowering, "counts", TYPE_INT, threads, 1);
    Block *block = open_total(reducer);
    Expression *part = append_temporary(builder, block, "part",
                                        split_element(lowering, block, build_int(builder, parts), reducer->instances));
    if (is_by_source)
        add_synapses(reducer, block, SIDE_PRE, part);
    else
        add_strided(reducer, block, part, parts);
    append_assign(builder, block, build_load(builder, totals, thread), reducer->total);
    append_assign(builder, block, build_load(builder, counts, thread), reducer->count);
    close_total(reducer, threads);

    block = open_total(reducer);
    declare_instance(lowering, block, thread);
    Variable *index = new_counter(builder, "index");
    Expression *first = build_multiply(builder, thread, build_int(builder, reducer->instances > 1 ? parts : 0));
    add_to_total(reducer,
                 append_for(builder, block, index, first, build_add(builder, first, build_int(builder, parts))),
                 build_load(builder, totals, build_variable(builder, index)),
                 build_load(builder, counts, build_variable(builder, index)));
    store_total(reducer, block, cell_at_cursor(reducer));
    close_total(reducer, build_int(builder, lowering->model->batch));
}

static void reduce_batch(Reducer *reducer) {
    Lowering *lowering = reducer->lowering;
    Builder *builder = reducer->builder;
    bool is_global = reducer->reduced->result->grain == GRAIN_GLOBAL;
    Block *block = open_total(reducer);
    if (is_global)
        open_group(lowering, reducer->owner, block);
    else
        block = open_element(lowering, reducer->owner, block, element_number(lowering));
    append_block(builder, for_instances(lowering, block), add_operand(reducer));
    store_total(reducer, block, build_load(builder, reducer->reduced->result, element_number(lowering)));
    close_total(reducer,
                is_global ? build_int(builder, lowering->model->batch) : count_elements(lowering, reducer->owner));
}

static void reduce_axis(Reducer *reducer) {
    Lowering *lowering = reducer->lowering;
    Builder *builder = reducer->builder;
    const Reduction *reduction = &reducer->reduced->reduction;
    int64_t results = count_results(reduction);
    Block *block = open_total(reducer);
    Expression *position = append_temporary(
        builder, block, "position", split_element(lowering, block, build_int(builder, results), reducer->instances));
    if (reduction->axis == AXIS_FEATURES) {
        Variable *index = new_counter(builder, "index");
        Expression *features = build_int(builder, count_features(reducer->owner)),
                   *first = build_multiply(builder, position, features);
        Block *element = open_element(lowering, reducer->owner,
                                      append_for(builder, block, index, first, build_add(builder, first, features)),
                                      build_variable(builder, index));
        append_block(builder, element, add_operand(reducer));
        if (reduction->kind == REDUCTION_CUMSUM)
            store_total(reducer, element, cell_at_cursor(reducer));
    } else {
        add_synapses(reducer, block, reduction->axis == AXIS_INCOMING ? SIDE_POST : SIDE_PRE, position);
    }
    if (reduction->kind != REDUCTION_CUMSUM)
        store_total(reducer, block, build_load(builder, reducer->reduced->result, element_number(lowering)));
    close_total(reducer, build_int(builder, results * reducer->instances));
}

void lower_reduction(Hoister *hoister, const Reduced *reduced) {
    Lowering *lowering = hoister->lowering;
    Reducer reducer = {hoister,
                       lowering,
                       lowering->builder,
                       reduced,
                       reduced->reduction.owner,
                       .instances = count_instances(lowering, reduced)};
    if (reduced->reduction.axis == AXIS_GROUP)
        reduce_group(&reducer);
    else if (reduced->reduction.axis == AXIS_BATCH)
        reduce_batch(&reducer);
    else
        reduce_axis(&reducer);
}
