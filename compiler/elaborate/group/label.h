/* The names of groups and mechanisms, which may have indices: `cortex[a]`. */
#pragma once

#include "compiler/elaborate/base/scope.h"

enum { MAX_LABEL_INDICES = 8 };

typedef struct {
    const char *text; /* "cortex.L23E" */
    int64_t indices[MAX_LABEL_INDICES];
    size_t count;
} Label;

/* These give false after an error. */
bool extend_label(const Context *context, Label *label, SyntaxExpressions indices);
bool read_label(const Context *context, const SyntaxLabel *syntax, Label *label);
/* Makes `member` known under the label, in the scope's family of that name. */
bool join_family(const Context *context, Scope *scope, SyntaxName name, const Label *label, void *member);

/* Gives NULL if the family has no such member. */
void *family_member(const Symbol *family, const Label *label);
/* As it is written in a model: "cortex[L23E]". */
const char *spell_label(Arena *arena, const Label *label);
