/* All that generated scalar code may call, on any backend. */
#pragma once

#include "runtime/portable/coupling.h"
#include "runtime/portable/deliveries.h"
#include "runtime/portable/distributions.h"
#include "runtime/portable/embedding.h"
#include "runtime/portable/lists.h"
#include "runtime/portable/maths.h"
#include "runtime/portable/propagator.h"
#include "runtime/portable/random.h"
#include "runtime/portable/reports.h"
#include "runtime/portable/samples.h"
#include "runtime/portable/sampling.h"
#include "runtime/portable/stages.h"
#include "runtime/portable/wiring.h"
