/* How the plan names groups and places, and how arrays hold each type. */
#include "compiler/plan.h"

const char *group_name(const Model *model, size_t group) {
    size_t populations = model->populations.count;
    return group < populations ? model->populations.items[group]->name
                               : model->projections.items[group - populations]->name;
}

const char *location_of(Arena *arena, SourceSpan span) {
    return span.source ? arena_format(arena, "%s:%d", span.source->path, span_line(span)) : "model";
}

SnnType public_type(Type type) {
    return type == TYPE_BOOL     ? SNN_BOOL
           : type == TYPE_FLOAT  ? SNN_FLOAT32
           : type == TYPE_DOUBLE ? SNN_FLOAT64
                                 : SNN_INT64;
}

size_t type_bytes(Type type) {
    switch (type) {
    case TYPE_BOOL: return 1;
    case TYPE_FLOAT:
    case TYPE_INT32:
    case TYPE_WORD: return 4;
    case TYPE_INT:
    case TYPE_DOUBLE:
    case TYPE_KEY:
    case TYPE_WORDS:
    case TYPE_STREAM: break;
    }
    return 8;
}

uint64_t literal_bits(Type type, Literal literal) {
    if (type == TYPE_FLOAT)
        return snn_bits_f32((float)literal.real);
    return type == TYPE_DOUBLE ? snn_bits_f64(literal.real) : (uint64_t)literal.integer;
}
