/* What follows the ':' of a param, a var or an input. */
#pragma once

#include "compiler/elaborate/base/value.h"

typedef struct {
    Type type;
    Dimension dimension; /* free where the value decides */
    bool is_array;
} Annotation;

bool read_annotation(const Context *context, SyntaxUnit syntax, Annotation *annotation);
