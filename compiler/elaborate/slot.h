/* The params, vars and inputs of an instance. */
#pragma once

#include "compiler/elaborate/annotation.h"
#include "compiler/elaborate/reference.h"

struct Slot {
    const Symbol *symbol;
    const SyntaxVariable *syntax;
    Instance *instance;
    Annotation annotation;
    Formula setting;
    Member *member;     /* of a var, an input, or a param that an update writes */
    Reference referent; /* of a ref */
    Memo whole, own;    /* what its formula gives, and this element's part of that */
    bool is_read_whole;
    bool awaits_default;      /* its setting has yet to be checked against the dimension of its default */
    LIST(Instance *) outputs; /* the mechanisms that are aimed at an input */
    Memo sum;                 /* of those and of what arrived */
};

static inline SyntaxVariableKind slot_kind(const Slot *slot) { return slot->syntax->kind; }
static inline bool is_slot_of_kind(const Symbol *symbol, SyntaxVariableKind kind) {
    return symbol && symbol->kind == SYMBOL_SLOT && slot_kind(symbol->slot) == kind;
}

/* One that is not valid gives error values. */
void declare_slot(const Context *context, const SyntaxVariable *syntax, bool is_valid);
/* Makes it a member of the group, if it has state. Those of a rule wait for this until their group is known. */
void join_group(const Context *context, Slot *slot);
/* Tells whether a param has a cell. If not, it will have one when the program is elaborated again. */
bool demand_cell(const Context *context, const Slot *slot);
Value read_slot(const Context *context, Slot *slot, bool wants_array);
/* A value of which only the type and the dimension count. */
Value slot_type(const Context *context, Slot *slot);

void complete_slot(const Context *reader, Slot *slot);
void check_unread_slot(const Context *reader, Slot *slot);
/* What a mechanism adds to the input that it is aimed at, if any. */
Value elaborate_output(const Context *reader, Instance *mechanism);
