/* The names of groups and mechanisms, which may have indices: `cortex[a]`. */
#pragma once

#include "compiler/elaborate/base/scope.h"

enum { MAX_LABEL_INDICES = 8 };

typedef struct {
    const char *text; /* "cortex.L23E" */
    int64_t indices[MAX_LABEL_INDICES];
    size_t count;
} Label;

/* extend_label and read_label return false after an error. */
bool extend_label(const Context *context, Label *label, SyntaxExpressions indices);
bool read_label(const Context *context, const SyntaxLabel *syntax, Label *label);
/* Makes `member` known under the label, in the scope's family of that name. */
bool join_family(const Context *context, Scope *scope, SyntaxName name, const Label *label, void *member);

/* The group or mechanism of the family that has this label, or NULL. */
void *family_member(const Symbol *family, const Label *label);
/* The label as a model writes it: "cortex[L23E]". */
const char *spell_label(Arena *arena, const Label *label);
