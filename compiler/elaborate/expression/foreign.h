/* What the code of one group reads of another. */
#pragma once

#include "compiler/elaborate/expression/reference.h"

/* The operand of a reduction over a whole group, which need not be the update's own. */
typedef struct GroupReduction {
    Group *group;      /* the first other group whose elements the operand reads */
    Group *named;      /* or else one of which it reads what all elements have alike */
    bool is_searching; /* for those; until they are known, the operand's code is of no use */
} GroupReduction;

/* A member of the context's own element, of a neuron at one end, or of the matching element of a named group. */
Value read_other(const Context *context, Reference reference, SourceSpan span, bool wants_array);
/* read_other for any value in the terms of the reference's group. Equal keys stand for equal values. */
Value import_value(const Context *context, Reference reference, const void *key, Value value, SourceSpan span);
/* Wraps a value in its own group's terms in a foreign expression. `index` is for RELATION_INDEXED. */
Value import_as(const Context *context, Relation relation, Reference reference, const void *key, Value value,
                Expression *index);
/* Puts a value of the synapse in the terms of the context's `pre` or `post` block. */
Value read_for_trace_block(const Context *context, SourceSpan span, Value value);

/* The member that a ref, the name of a member or a path stands for in an update. Tells whether it is any of these. */
bool find_named_member(const Context *context, const SyntaxExpression *syntax, Reference *reference);
/* Tells whether an index after `base` would pick an element of a group. If so, gives all elements as an array, or as a
 * scalar that reads `array_index` where the run decides their number. */
bool read_for_index(const Context *context, const SyntaxExpression *base, bool is_flat, Value *elements);
