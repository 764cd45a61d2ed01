/* The declarations of a file. A block's names are all declared before any is read, so their order is free. */
#pragma once

#include "compiler/elaborate/group/instance.h"

typedef struct {
    const SyntaxDeclaration *syntax;
    Scope *scope;
} PendingRecording;

/* What is left to elaborate once `for` and `if` are unrolled, each in the order of the text. */
typedef struct {
    Symbols values;       /* consts and params */
    LIST(Group *) groups; /* updates and resets too */
    LIST(PendingRecording) recordings;
} Worklist;

/* A scope for the library or for the user's files. */
Scope *new_file_scope(Arena *arena, Scope *parent);
/* Declares all but groups, in the context's scope. */
void declare_names(const Context *context, SyntaxDeclarations block, Worklist *worklist);
/* Declares the groups, and does both for each block inside. */
void unroll_declarations(const Context *context, SyntaxDeclarations block, Worklist *worklist);
