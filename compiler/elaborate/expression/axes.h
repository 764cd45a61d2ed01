/* Compares the shapes of arrays, at run time if they are data. An axis of length 1 does not count, since it changes no
 * element's place; so an array is flat if it has no two longer ones. */
#pragma once

#include "compiler/elaborate/expression/expect.h"

const Extent *extent_of_shape(const Context *context, Shape shape);
/* Whether the two have the same axes. */
Expression *have_same_axes(const Context *context, const Extent *first, const Extent *second);
/* Or whether one is flat. */
Expression *are_compatible(const Context *context, const Extent *first, const Extent *second);
/* Refuses an array that is not flat and has neither the shape nor that of `also`, which may be NULL. A shape of one
 * axis takes any array, row by row; an empty one is for things that have no shape. A scalar stays as it is. */
Value expect_shape(const Context *context, Value value, Shape shape, const Extent *also, const char *what);
