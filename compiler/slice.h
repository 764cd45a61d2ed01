/* Which neurons a slice holds. */
#pragma once

#include "compiler/ir/build.h"
#include "compiler/model.h"

/* The id in the population of the neuron at `position`, an int that counts from the slice's start. */
Expression *slice_element(Builder *builder, const Slice *slice, Expression *position);
