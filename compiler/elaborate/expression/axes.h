/* Compares the shapes of arrays, at run time if they are data. An axis of length 1 does not count, since it changes no
 * element's index; so an array is flat if at most one of its axes is longer. */
#pragma once

#include "compiler/elaborate/expression/expect.h"

const Extent *extent_of_shape(const Context *context, Shape shape);
/* A bool: whether two extents have the same axes. */
Expression *have_same_axes(const Context *context, const Extent *first, const Extent *second);
/* A bool: whether two extents have the same axes, or either is flat. */
Expression *are_compatible(const Context *context, const Extent *first, const Extent *second);
/* Refuses an array that is not flat and has neither the shape nor that of `also`, which may be NULL. A shape of one
 * axis takes any array, row by row; an empty one is for things that have no shape. A scalar stays as it is. */
Value expect_shape(const Context *context, Value value, Shape shape, const Extent *also, const char *what);
