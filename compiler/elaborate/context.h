/* Where the elaborator is, and how it reports what it finds there.
 *
 * A function that fails has reported why, or has met something whose failure was reported before. So whoever gets an
 * error value says nothing more, and one mistake gives one message. */
#pragma once

#include "compiler/ir/build.h"
#include "compiler/model.h"
#include "compiler/support/diagnostics.h"
#include "grammar/syntax.h"

typedef struct Scope Scope;
typedef struct Symbol Symbol;
typedef struct Group Group;
typedef struct Instance Instance;

/* What updates do to a group decides what its members are, but shows only once they are known. So a program is
 * elaborated again for as long as that turns up something new. */
typedef struct {
    Map written; /* the names of rewired projections, and "group member" for the params that need a cell */
    bool has_news;
} Findings;

/* One for each time that a program is elaborated. */
typedef struct {
    Builder *builder;
    Diagnostics *diagnostics;
    Model *model;
    Scope *builtins, *top_level;
    Scope *groups, *updates;
    Findings *findings;
    struct Header *header;
    Variable *array_index; /* the placeholder in the code of an array */
    Map assigned_locals;   /* the SyntaxNames of the lets and arguments that some statement assigns */
    Map element_locals;    /* the Variables in updates that may differ between elements */
    int64_t work, turns;
    int depth;
    Map block_names;   /* those that are declared in a top-level `if` or `for`, for hints */
    Map taken_names;   /* those of params, data and recordings, which the run knows them by -> SourceSpan */
    bool is_exhausted; /* a limit was reached, and nothing more is elaborated */
    bool lacks_groups; /* an error kept some from being declared */
} Elaborator;

typedef enum {
    MODE_TOP_LEVEL, /* there is no element */
    MODE_SETTING,   /* before the first step: a var stands for its initial value */
    MODE_STEP,
} Mode;

/* Whether the code runs. A check that is known to fail is an error now, an error of the run, or nothing. */
typedef enum { REACH_ALWAYS, REACH_MAYBE, REACH_NEVER } Reach;

/* A setting, let, equation or block. Its name and a count tell its draws from all others of the group. */
typedef struct {
    const char *name;
    uint64_t draw_count;
    int call_count;
} Place;

/* When a name is looked for among the instance's members, for text whose scopes do not hold them. */
typedef enum { MEMBERS_NEVER, MEMBERS_BEFORE_TOP_LEVEL, MEMBERS_LAST } MemberLookup;

/* How often a draw gives a new number. */
typedef enum {
    DRAWS_ONCE,     /* for a param: all instances share it */
    DRAWS_AT_RESET, /* for the first value of a var */
    DRAWS_EACH_STEP,
} Drawing;

/* What draws are made for. */
typedef enum { FOR_ELEMENT, FOR_SOURCE, FOR_TARGET, FOR_PAIR, FOR_GROUP } DrawnFor;

/* Passed down, and copied where something changes. */
typedef struct {
    Elaborator *elaborator;
    Builder *builder;
    Arena *arena;
    Diagnostics *diagnostics;
    Scope *scope;
    Mode mode;
    Reach reach;
    Group *group;
    Instance *instance;
    Place *place;
    SourceSpan blame;       /* the user's line that stands for library text */
    const Symbol *defining; /* its own name means the outer one */
    MemberLookup members;
    Drawing drawing;
    DrawnFor drawn_for;
    bool shares_draws;  /* between instances, although they are made each step */
    unsigned barred;    /* what the code may not depend on: see dependence.h */
    const char *barrer; /* names that code: "a delay" */
    Update *update;
    Side row; /* in a `row` or a `column`, the end that it runs for */
    struct Reducing *reducing;
    bool is_event_condition;
    struct Body *body;
    struct Loop *loop;
} Context;

Context top_level_context(Elaborator *elaborator, Scope *scope);
Place *new_place(Arena *arena, const char *name);
Context with_reach(const Context *context, Reach reach);
/* For code that runs only where the condition has this value. */
Context under_condition(const Context *context, const Expression *condition, bool wanted);

/* The span if the user wrote it, or else the line that brought the library's text in. */
SourceSpan locate(const Context *context, SourceSpan span);
/* "line 3", or "line 3 of cells.snn" if `from` is in another file. */
const char *describe_line(const Context *context, SourceSpan span, SourceSpan from);

PRINTF_LIKE(3, 4) void error_at(const Context *context, SourceSpan span, const char *format, ...);
/* Says nothing about code that never runs. */
PRINTF_LIKE(3, 4) void warning_at(const Context *context, SourceSpan span, const char *format, ...);
PRINTF_LIKE(2, 3) void hint(const Context *context, const char *format, ...);
void pass_reports_on(Diagnostics *diagnostics, const Diagnostics *trial);
/* Adds "did you mean" from a list that ends with NULL, or else names them all after `introduction`. */
void hint_choices(const Context *context, const char *written, const char *introduction, const char *const *choices);

/* The position of the name in a list that ends with NULL, or -1. */
int find_choice(const char *name, const char *const *choices);
/* The same for an expression that must be one of these bare words. Reports any other. */
int read_choice(const Context *context, const SyntaxExpression *syntax, const char *noun, const char *const *choices);
/* Tells whether nothing else of this kind has the name, and reports it otherwise. */
bool take_name(const Context *context, const char *kind, const char *name, SourceSpan span);

bool is_written(const Context *context, const char *key);
void note_written(const Context *context, const char *key);

/* Gives `value` behind a check of `condition`. The message may hold one `{}`, for `detail`. A failure that is known
 * now gives zero. */
PRINTF_LIKE(6, 7)
Expression *require(const Context *context, SourceSpan span, Expression *condition, Expression *value,
                    Expression *detail, const char *format, ...);
void report_failed_check(const Context *context, const Expression *check, Literal detail);
const char *format_literal(Arena *arena, Type type, Literal literal);

/* For loops that do little with each item. */
enum { ITEMS_PER_UNIT_OF_WORK = 8 };

/* These keep the time and the memory of a compilation bounded. They give false once it is exhausted. */
bool spend_work(const Context *context, SourceSpan span, int64_t amount);
bool enter_nesting(const Context *context, SourceSpan span);
void leave_nesting(const Context *context);
void exhaust(const Context *context, SourceSpan span, const char *message);
