/* Groups, and the instances of definitions that they are made of.
 *
 * A group is built in two steps. First its instances get their members, and learn which formula each one is set by.
 * Only then is any formula elaborated, when it is first read. So settings may come in any order. */
#pragma once

#include "compiler/elaborate/scope.h"

/* What an instance is told besides the values of its members. A member of the same name hides one. */
typedef enum {
    OPTION_METHOD,
    OPTION_REFRACTORY,
    OPTION_PHASE,
    OPTION_DELAY,
    OPTION_BACK_DELAY,
    OPTION_MAX_AFTER,
    OPTION_STORAGE,
    OPTION_REFRACTORY_WHILE,
    OPTION_CONNECT,
    OPTION_COUNT,
} Option;

struct Instance {
    const SyntaxDefinition *definition;
    Group *group;
    const char *prefix; /* of its members' names: "syn.", or "" for the group's own */
    SourceSpan span;    /* of the line that makes it */
    Scope *members;     /* inside the scope of the definition */
    Scope *scope;       /* of a mechanism: the one that its `with` stands in */
    Symbols lets;       /* among its settings */
    Map misdeclared;    /* the names of `name = value` members, which have been reported */
    Formula options[OPTION_COUNT];
    const SyntaxExpression *arrow, *output;
    Slot *target;        /* what the arrow names, unless that was in error */
    bool lacks_settings; /* an error kept some from being read */
};

struct Group {
    const char *name;
    const SyntaxDeclaration *syntax;
    Scope *scope;
    SourceSpan span;
    Population *population; /* one of these two is NULL */
    Projection *projection;
    Instance *instance; /* NULL if its definition is missing */
    Map place_counts;   /* tells the lets of one name apart */
    bool is_settled;    /* all its settings are known */
    bool is_visited;    /* it has had its turn, with or without errors */
    /* Of a population: */
    Memo shape;
    Scope *families; /* of its mechanisms */
    LIST(Instance *) mechanisms;
    bool lacks_mechanisms; /* an error kept some from being made */
    /* Of a projection: */
    Group *ends[SIDE_POST + 1];
    Progress rule_progress;
    bool has_rule;
    Memo delay;
};

const char *definition_noun(SyntaxDefinitionKind kind);
/* "population 'cells'", or "mechanism 'cells.syn'". */
const char *describe_instance(const Context *context, const Instance *instance);

/* Gives NULL if there is no such definition. */
Instance *new_instance(const Context *context, Group *group, SyntaxDefinitionKind kind, SyntaxName definition,
                       const char *prefix, SourceSpan span);

/* For text of the instance that was written in this scope: that of its members, or one among its settings. */
Context instance_context(Elaborator *elaborator, Instance *instance, Scope *scope, Mode mode, const char *place);
Context option_context(Elaborator *elaborator, Instance *instance, Option option, Mode mode);
/* Whether it was given by a setting, and not by the definition. */
bool is_set(const Instance *instance, Option option);
/* The name that sets it, or NULL if it does not suit this kind of instance. */
const char *option_name(Option option, SyntaxDefinitionKind kind);

/* Elaborates its params and the first values of its vars. */
void complete_slots(const Context *context, Instance *instance);
/* Checks the lets and the arrays that nothing has read. */
void complete_unread(const Context *context, Instance *instance);
/* Tells, of each error since the `first` report that lies outside the group's text, which group it was found for. */
void mention_group(const Context *context, const Group *group, size_t first);
/* Tells whether the group's settings are known, and reports the read of `name` otherwise. */
bool may_read_members(const Context *context, const Group *group, SourceSpan span, const char *name);
