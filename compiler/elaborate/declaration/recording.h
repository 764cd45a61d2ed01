/* `record`. The groups must be elaborated first. */
#pragma once

#include "compiler/elaborate/base/context.h"

void elaborate_recording(const Context *context, const SyntaxDeclaration *declaration);
