/* The settings in the braces of a model, a population, a mechanism or a projection. */
#pragma once

#include "compiler/elaborate/group/instance.h"

typedef struct {
    const SyntaxSetting *syntax; /* a value, `refractory while`, `with` or `connect` */
    Scope *scope;
} Setting;

typedef struct {
    LIST(Setting) items;
    Symbols lets;
    bool is_partial; /* an error hid some */
} Settings;

/* Unrolls `for` and `if`, and declares the lets in new scopes inside the context's. */
Settings unroll_settings(const Context *context, SyntaxSettings syntax);
/* A formula may be given again only from an `if` or `for` inside the block that gave it first. */
void set_closure(const Context *context, Closure *closure, Setting setting, const SyntaxExpression *value,
                 const char *name);
/* Tells the instance's members and options their formulas. Returns all settings, for the caller to find `with` in. */
Settings apply_settings(const Context *outer, Instance *instance, SyntaxSettings syntax);
