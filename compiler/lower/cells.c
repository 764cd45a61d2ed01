/* Where the cells of a group's elements are, and the rewriter that reaches them. The cells at the cursor are loaded
 * into variables once; others are loaded where they are read. */
#include "compiler/lower/cells.h"

#include "compiler/slice.h"

Expression *count_elements(const Lowering *lowering, Owner owner) {
    return owner.population ? build_int(lowering->builder, owner.population->size)
                            : synapses_of(lowering, owner.projection)->slot_count;
}

Expression *count_elements_times(Lowering *lowering, Owner owner, int64_t factor) {
    Expression *count = count_elements(lowering, owner);
    if (factor == 1)
        return count;
    count = build_multiply(lowering->builder, count, build_int(lowering->builder, factor));
    return owner.population ? count : size_scalar(synapses_of(lowering, owner.projection), "elements", count);
}

int64_t count_features(Owner owner) {
    const Shape *shape = owner.population ? &owner.population->shape : &owner.projection->shape;
    return shape->items[shape->count - 1];
}

void place_cells(Lowering *lowering, Owner owner, Array *array) {
    int64_t instances = array->grain == GRAIN_SHARED ? 1 : lowering->model->batch;
    Expression *count =
        array->grain == GRAIN_GLOBAL ? build_int(lowering->builder, 1) : count_elements(lowering, owner);
    array->kind = owner.projection && array->grain != GRAIN_GLOBAL ? ARRAY_SIZED : ARRAY_OWNED;
    array->count = count->kind == EXPRESSION_SCALAR ? count->array : NULL;
    array->length = array->count ? instances : instances * count->literal.integer;
    array->sharing = sharing_of(lowering, owner, array->grain);
}

Array *new_cells(Lowering *lowering, Owner owner, const char *name, Type type, Grain grain) {
    Array *array = new_array(lowering->builder, ARRAY_OWNED, name, type, 0);
    array->grain = grain;
    place_cells(lowering, owner, array);
    return array;
}

Expression *in_instance(const Lowering *lowering, Expression *count, Expression *index) {
    Builder *builder = lowering->builder;
    if (lowering->model->batch == 1)
        return index;
    return build_add(builder, build_multiply(builder, read_builtin(lowering, lowering->cursor.instance), count), index);
}

Expression *load_cell(const Lowering *lowering, Owner owner, Array *array, Expression *index) {
    if (array->grain == GRAIN_GLOBAL)
        index = read_builtin(lowering, lowering->cursor.instance);
    else if (array->grain == GRAIN_EACH)
        index = in_instance(lowering, count_elements(lowering, owner), index);
    return build_load(lowering->builder, array, index);
}

void declare_instance(Lowering *lowering, Block *block, Expression *instance) {
    append_declare(lowering->builder, block, lowering->cursor.instance, instance);
    if (lowering->model->has_batch)
        append_declare(lowering->builder, block, lowering->model->builtins.instance,
                       read_builtin(lowering, lowering->cursor.instance));
}

void open_group(Lowering *lowering, Owner owner, Block *block) {
    Variable *size = lowering->model->builtins.synapse_count;
    Expression *value = owner.projection ? builtin_at(synapses_of(lowering, owner.projection), size, (Seat){0}) : NULL;
    declare_instance(lowering, block, element_number(lowering));
    if (value)
        append_declare(lowering->builder, block, size, value);
}

Block *for_instances_in(Lowering *lowering, Block *block, Expression *first, Expression *end) {
    Builder *builder = lowering->builder;
    Variable *turn = new_counter(builder, "turn");
    block = append_for(builder, block, turn, first, end);
    declare_instance(lowering, block, build_variable(builder, turn));
    return block;
}

Block *for_instances(Lowering *lowering, Block *block) {
    return for_own_instances(lowering, block, lowering->model->batch);
}

Block *for_all_instances(Lowering *lowering, Block *block) {
    return for_instances_in(lowering, block, build_int(lowering->builder, 0),
                            build_int(lowering->builder, lowering->model->batch));
}

Expression *split_element(Lowering *lowering, Block *block, Expression *count, int64_t instances) {
    Builder *builder = lowering->builder;
    Expression *element = element_number(lowering);
    declare_instance(lowering, block, instances == 1 ? build_int(builder, 0) : build_quotient(builder, element, count));
    return instances == 1 ? element : build_remainder(builder, element, count);
}

Block *open_element(Lowering *lowering, Owner owner, Block *block, Expression *index) {
    if (owner.projection)
        return open_slot(synapses_of(lowering, owner.projection), block, index);
    append_declare(lowering->builder, block, lowering->cursor.index, index);
    append_declare(lowering->builder, block, lowering->model->builtins.id,
                   read_builtin(lowering, lowering->cursor.index));
    return block;
}

void adopt_member(Lowering *lowering, Owner owner, const Member *member) {
    Array *array = member->state;
    const char *group = group_name(lowering->model, group_number(lowering, owner));
    array->type = is_real(array->type) ? lowering->model->real : array->type;
    place_cells(lowering, owner, array);
    map_put_pointer(&lowering->members, array, (void *)member);
    if (array->kind == ARRAY_OWNED)
        declare_state(lowering, array, group, member->name);
    describe_member(lowering, owner, member);
}

void preset_globals(Hoister *hoister, MemberList members) {
    Lowering *lowering = hoister->lowering;
    Builder *builder = lowering->builder;
    Block code = {0}, task = {0};
    for (size_t i = 0; i < members.count; i++)
        if (members.items[i]->state && members.items[i]->state->grain == GRAIN_GLOBAL)
            append_assign(builder, &code, build_own(builder, members.items[i]->state), members.items[i]->initial);
    if (code.count == 0)
        return;
    open_group(lowering, hoister->owner, &task);
    append_declare(builder, &task, lowering->model->builtins.setting_step, build_int(builder, 0));
    append_block(builder, &task, with_cells(lowering, (View){.owner = hoister->owner, .stores = STORES_ALL}, code));
    /* Those of a projection wait until its size is known. */
    add_setup_task(hoister, hoister->owner.projection ? SNN_KERNEL_CHECK : SNN_KERNEL_PRESET,
                   build_int(builder, lowering->model->batch), task);
}

/* ---- The rewriter ---- */

/* A cell at the cursor, of the code's own group or of the matching element of another. */
typedef struct {
    Owner owner;
    Array *array;
    Variable *variable;
} Cell;

typedef struct {
    LIST(Cell) list;
    Map variables; /* Array -> Variable */
} Cells;

typedef struct {
    Rewriter rewriter;
    Lowering *lowering;
    View view;
    Seat seat; /* for a neuron, only the slot: its id */
    bool is_foreign;
    Cells *cells;      /* or NULL, to load them where they are read */
    uint32_t visitors; /* see SnnSharing; 0 if the cells are the rank's own */
} Resolver;

static Expression *resolve(Rewriter *rewriter, Expression *expression);

static Expression *resolve_cell(Resolver *resolver, Array *array) {
    Builder *builder = resolver->rewriter.builder;
    array->sharing.visitors |= array->sharing.spread == SNN_SPREAD_NONE ? 0 : resolver->visitors;
    if (!resolver->cells)
        return load_cell(resolver->lowering, resolver->view.owner, array, resolver->seat.slot);
    Variable *variable = map_get_pointer(&resolver->cells->variables, array);
    if (!variable) {
        variable = new_placeholder(builder, array->name, is_real(array->type) ? TYPE_DOUBLE : array->type, LEVEL_STEP);
        map_put_pointer(&resolver->cells->variables, array, variable);
        LIST_PUSH(builder->arena, &resolver->cells->list, (Cell){resolver->view.owner, array, variable});
    }
    return build_variable(builder, variable);
}

/* What a neuron's step would have declared. */
static Expression *resolve_step_variable(Resolver *resolver, Expression *variable) {
    Lowering *lowering = resolver->lowering;
    Builder *builder = lowering->builder;
    const Neuron *neuron = neuron_of(lowering, resolver->view.owner.population);
    if (variable->variable == lowering->model->builtins.is_refractory) {
        Expression *is_held = build_bool(builder, false);
        if (neuron->countdown)
            is_held =
                build_less(builder, build_whole(builder, TYPE_INT32, 0), resolve_cell(resolver, neuron->countdown));
        return neuron->is_blocked
                   ? build_binary(builder, OPERATION_OR, is_held, resolve_cell(resolver, neuron->is_blocked))
                   : is_held;
    }
    for (size_t i = 0; i < neuron->population->members.count; i++)
        if (neuron->population->members.items[i]->arrived == variable->variable)
            return resolve_cell(resolver, inlet_of(lowering, neuron->population->members.items[i])->kept);
    return variable;
}

static Expression *resolve_variable(Resolver *resolver, Expression *variable) {
    Lowering *lowering = resolver->lowering;
    Owner owner = resolver->view.owner;
    if (owner.population && variable->level == LEVEL_STEP)
        return resolve_step_variable(resolver, variable);
    if (!resolver->is_foreign)
        return variable;
    if (owner.population)
        return variable->variable == lowering->model->builtins.id ? resolver->seat.slot : variable;
    Expression *value = builtin_at(synapses_of(lowering, owner.projection), variable->variable, resolver->seat);
    return value ? value : variable;
}

/* What was on its way at a reset of the target or of the projection is dropped, so they look back no further. */
static Expression *not_before_reset(const Resolver *resolver, Expression *stamp) {
    Lowering *lowering = resolver->lowering;
    const Projection *projection = resolver->view.owner.projection;
    Array *origins[] = {synapses_of(lowering, projection)->origin,
                        neuron_of(lowering, projection->post.population)->origin};
    for (size_t i = 0; i < COUNT_OF(origins); i++)
        if (origins[i])
            stamp = build_binary(lowering->builder, OPERATION_MAX, stamp,
                                 load_cell(lowering, resolver->view.owner, origins[i], NULL));
    return stamp;
}

static Expression *read_history(const Resolver *resolver, const Foreign *foreign, Side side, Expression *id) {
    Lowering *lowering = resolver->lowering;
    Builder *builder = lowering->builder;
    Neuron *neuron = neuron_of(lowering, foreign->owner.population);
    Expression *delay = delay_at(resolver->view.owner.projection, side);
    if (neuron->population->phase > resolver->view.phase)
        delay = build_binary(builder, OPERATION_MAX, delay, build_int(builder, 1));
    return history_cell(neuron, history_of(neuron, foreign),
                        not_before_reset(resolver, build_subtract(builder, resolver->view.stamp, delay)),
                        in_instance(lowering, build_int(builder, neuron->population->size), id));
}

static Seat find_transposed(const Resolver *resolver, const Foreign *foreign) {
    Builder *builder = resolver->rewriter.builder;
    Synapses *other = synapses_of(resolver->lowering, foreign->owner.projection);
    Seat own = resolver->seat;
    if (other->layout != LAYOUT_KERNEL) {
        Seat seat = seat_of_pair(other, own.post, own.pre);
        const Site *site = new_site(resolver->lowering, foreign->span, "'%s' has no synapse that runs the other way",
                                    other->projection->name);
        if (other->layout != LAYOUT_DENSE || !is_packed(other))
            seat.slot =
                build_check(builder, site, build_at_most(builder, build_int(builder, 0), seat.slot), seat.slot, NULL);
        return seat;
    }
    const Convolution *convolution = &resolver->view.owner.projection->rule.convolution;
    if (convolution->is_pooling)
        return seat_of_slot(other, own.slot);
    Expression *rows = build_int(builder, features_at(convolution, SIDE_PRE));
    Expression *columns = build_int(builder, features_at(convolution, SIDE_POST));
    Expression *within = build_remainder(builder, own.slot, build_multiply(builder, rows, columns));
    Expression *turned = build_add(builder, build_multiply(builder, build_remainder(builder, within, columns), rows),
                                   build_quotient(builder, within, columns));
    return seat_of_slot(other, build_add(builder, build_subtract(builder, own.slot, within), turned));
}

/* An index that the model gives may be fixed, but what it reaches is not. */
static Expression *as_step_value(const Lowering *lowering, Expression *index) {
    Expression *instance = read_builtin(lowering, lowering->cursor.instance);
    return index->level == LEVEL_STEP
               ? index
               : build_add(lowering->builder, index,
                           build_multiply(lowering->builder, instance, build_int(lowering->builder, 0)));
}

static Seat find_by_rank(Resolver *resolver, const Expression *expression) {
    Lowering *lowering = resolver->lowering;
    const Foreign *foreign = expression->foreign;
    Expression *index = expression->operand_count
                            ? as_step_value(lowering, rewrite(&resolver->rewriter, expression->operands[0]))
                            : resolver->seat.slot;
    if (foreign->owner.population)
        return (Seat){.slot = index};
    const Synapses *other = synapses_of(lowering, foreign->owner.projection);
    if (expression->operand_count && other->projection->shape.count == 0) {
        Builder *builder = lowering->builder;
        Expression *fits = build_and(builder, build_at_most(builder, build_int(builder, 0), index),
                                     build_less(builder, index, other->slot_count));
        index =
            build_check(builder, new_site(lowering, foreign->span, "'%s' has no synapse {}", other->projection->name),
                        fits, index, index);
    }
    return seat_of_slot(other, index);
}

static Expression *resolve_foreign(Resolver *resolver, const Expression *expression) {
    const Foreign *foreign = expression->foreign;
    if (foreign->relation == RELATION_SAME && is_same_owner(foreign->owner, resolver->view.owner))
        return rewrite(&resolver->rewriter, foreign->value);
    Seat seat = {0};
    if (foreign->relation == RELATION_PRE || foreign->relation == RELATION_POST) {
        Side side = foreign->relation == RELATION_PRE ? SIDE_PRE : SIDE_POST;
        const Projection *projection = resolver->view.owner.projection;
        seat.slot = slice_element(resolver->rewriter.builder, slice_at(projection, side),
                                  side == SIDE_PRE ? resolver->seat.pre : resolver->seat.post);
        if (resolver->view.stamp && needs_history(projection, foreign))
            return read_history(resolver, foreign, side, seat.slot);
    } else {
        seat = foreign->relation == RELATION_TRANSPOSED ? find_transposed(resolver, foreign)
                                                        : find_by_rank(resolver, expression);
    }
    Resolver other = {new_rewriter(resolver->rewriter.builder, resolve),
                      resolver->lowering,
                      {.owner = foreign->owner},
                      seat,
                      true,
                      foreign->relation == RELATION_SAME ? resolver->cells : NULL,
                      resolver->visitors};
    if (is_remote(resolver->lowering, resolver->view.owner, foreign))
        other.visitors |= resolver->view.stamp ? SNN_READ_IN_STEPS : SNN_READ_BETWEEN_STEPS;
    return rewrite(&other.rewriter, foreign->value);
}

bool needs_history(const Projection *projection, const Foreign *foreign) {
    const Expression *delay = foreign->relation == RELATION_PRE ? projection->delay : projection->back_delay;
    return foreign->value->kind != EXPRESSION_OWN || delay->kind != EXPRESSION_LITERAL || delay->literal.integer != 0;
}

static Expression *read_reduced(const Resolver *resolver, const Reduced *reduced) {
    Lowering *lowering = resolver->lowering;
    Builder *builder = lowering->builder;
    Seat seat = resolver->seat;
    Array *result = reduced->result;
    Axis axis = reduced->reduction.axis;
    if (axis == AXIS_GROUP || axis == AXIS_BATCH || reduced->reduction.kind == REDUCTION_CUMSUM)
        return load_cell(lowering, resolver->view.owner, result, seat.slot);
    Expression *index = axis == AXIS_INCOMING ? seat.post : seat.pre;
    if (axis == AXIS_FEATURES)
        index = build_quotient(builder, seat.slot, build_int(builder, count_features(reduced->reduction.owner)));
    if (result->grain == GRAIN_EACH)
        index = in_instance(lowering, build_int(builder, result->length / lowering->model->batch), index);
    return build_load(builder, result, index);
}

static Expression *resolve(Rewriter *rewriter, Expression *expression) {
    Resolver *resolver = (Resolver *)rewriter;
    if (expression->level < (resolver->is_foreign ? LEVEL_ELEMENT : LEVEL_STEP))
        return expression;
    if (expression->kind == EXPRESSION_OWN)
        return resolve_cell(resolver, expression->array);
    if (expression->kind == EXPRESSION_VARIABLE)
        return resolve_variable(resolver, expression);
    if (expression->kind == EXPRESSION_FOREIGN)
        return resolve_foreign(resolver, expression);
    if (expression->kind == EXPRESSION_REDUCTION && expression->operand_count == 0)
        return read_reduced(resolver, (const Reduced *)expression->reduction);
    return rewrite_operands(rewriter, expression);
}

/* The runtime knows which thread failed, but not which element that was at. */
static void check_for_nan(const Resolver *resolver, Block *block, Owner owner, const Member *member,
                          Expression *value) {
    Lowering *lowering = resolver->lowering;
    if (member->state->grain == GRAIN_GLOBAL || !is_real(value->type)) {
        append_nan_check(lowering, block, member, value);
        return;
    }
    const Projection *projection = resolver->view.owner.projection;
    bool has_source =
        is_same_owner(owner, resolver->view.owner) && projection && projection->rule.kind != RULE_CONVOLUTION;
    const Site *site = new_site(lowering, member->span, "%s '%s' of %s {} has become NaN",
                                member->kind == MEMBER_PARAM ? "param" : "var", member->name,
                                has_source         ? "a synapse from source"
                                : owner.population ? "neuron"
                                                   : "element");
    append_requirement(lowering, block, build_binary(lowering->builder, OPERATION_EQUAL, value, value), site,
                       has_source ? resolver->seat.pre : resolver->seat.slot);
}

static void store_cell(const Resolver *resolver, Block *block, Cell cell) {
    Lowering *lowering = resolver->lowering;
    Builder *builder = lowering->builder;
    Expression *value = build_variable(builder, cell.variable);
    const Member *member = map_get_pointer(&lowering->members, cell.array);
    if (member)
        check_for_nan(resolver, block, cell.owner, member, value);
    if (member && member->derivative && resolver->view.flushes)
        value = build_unary(builder, OPERATION_FLUSH, value);
    append_assign(builder, block, load_cell(lowering, cell.owner, cell.array, resolver->seat.slot), value);
}

Block with_cells(Lowering *lowering, View view, Block code) {
    Builder *builder = lowering->builder;
    const Cursor *cursor = &lowering->cursor;
    Seat seat = {build_variable(builder, cursor->index), build_variable(builder, cursor->pre),
                 build_variable(builder, cursor->post)};
    Cells cells = {.variables.arena = builder->arena};
    Resolver resolver = {new_rewriter(builder, resolve), lowering, view, seat, false, &cells, 0};
    Block block = {0}, resolved = rewrite_block(&resolver.rewriter, code);
    Mentions mentions = mentions_of_block(builder->arena, code);
    for (size_t i = 0; i < cells.list.count; i++) {
        Cell cell = cells.list.items[i];
        append_declare(builder, &block, cell.variable, load_cell(lowering, cell.owner, cell.array, seat.slot));
    }
    append_block(builder, &block, resolved);
    for (size_t i = 0; i < cells.list.count; i++) {
        Cell cell = cells.list.items[i];
        if (is_assigned(&mentions, cell.array) && (view.stores & 1 << cell.array->grain))
            store_cell(&resolver, &block, cell);
    }
    return block;
}
