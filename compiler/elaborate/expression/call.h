/* Calls of the built-in functions, and of the model's own. */
#pragma once

#include "compiler/elaborate/base/scope.h"

typedef struct {
    const Context *context;
    const char *name;
    SourceSpan span;
    const SyntaxArgument *arguments; /* as many as the function takes, and none named */
    int count;
    Operation operation; /* for the functions that share their code */
} Call;

Value elaborate_call(const Context *context, const SyntaxExpression *syntax);
/* The fn that the name means here, or NULL. */
const Symbol *find_function(const Context *context, const char *name);
bool reject_named_arguments(const Context *context, const SyntaxCall *call);

Value *elaborate_arguments(const Call *call);
/* combine_alike for all the arguments of the call. */
Value combine_arguments(const Call *call, Value *arguments, Type type);
/* Names a part of a call: "the arguments of 'min'", for the noun "arguments". */
const char *describe_part(const Call *call, const char *noun);

/* draw.c */
/* A reset draws a var anew, but whatever else was computed from its first value stays as it was. */
Value as_drawn_for(const Context *reader, Value value);
Value draw_uniform(const Call *call);
Value draw_normal(const Call *call);
Value draw_lognormal(const Call *call);
Value draw_exponential(const Call *call);
Value draw_gamma(const Call *call);
Value draw_poisson(const Call *call);
Value draw_binomial(const Call *call);
Value draw_randint(const Call *call);

/* maths.c */
Value call_real_function(const Call *call);
Value call_abs(const Call *call);
Value call_sqrt(const Call *call);
Value call_sign(const Call *call);
Value call_rounding(const Call *call);
Value call_extreme(const Call *call);
Value call_clip(const Call *call);
Value call_ratio(const Call *call);
Value call_steps(const Call *call);
Value call_size(const Call *call);

/* interpolate.c */
Value call_interpolate(const Call *call);

/* reduction.c */
Value call_reduction(const Call *call);
Value call_transpose(const Call *call);

/* statement/connectivity.c */
Value call_connected(const Call *call);

/* event_times.c */
Value call_since(const Call *call);
Value call_interval(const Call *call);
Value call_pause(const Call *call);
Value call_listed(const Call *call);
