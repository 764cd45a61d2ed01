/* Names and fields as values. */
#pragma once

#include "compiler/elaborate/expression/reference.h"

/* Names are looked up in this order: locals, lets, loop variables and the consts of blocks; the instance's members; the
 * top level and the library; in the settings of a mechanism, its host's members; the built-in names. Units come
 * last. */
const Symbol *look_up(const Context *context, const char *name);
void report_unknown_name(const Context *context, const SyntaxExpression *syntax);
void suggest_units(const Context *context, Suggestion *suggestion);

Value elaborate_name(const Context *context, const SyntaxExpression *syntax, bool wants_array);
Value elaborate_field(const Context *context, const SyntaxExpression *syntax, bool wants_array);
/* The member, as its own element sees it. */
Value read_member(const Context *context, Reference reference, SourceSpan span, bool wants_array);

/* builtin.c */
Scope *declare_builtins(const Context *context);
/* The built-in name that can follow this group and a dot, or NULL. */
const Symbol *find_group_builtin(const Context *context, const Group *group, const char *name);
Value read_builtin_name(const Context *context, const Symbol *symbol, SourceSpan span);
/* Tells whether the code runs in a step. If not, it reports that `name` cannot be read there. */
bool may_read_time(const Context *context, SourceSpan span, const char *name);
