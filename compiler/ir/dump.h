/* Writes scalar code as text, for people and for tests. Nothing reads it back. */
#pragma once

#include "compiler/ir/code.h"
#include "support/map.h"
#include "support/text.h"

/* Variables and arrays that have one name are told apart as x, x.2, x.3. A deep expression is written once, as
 * `%1:add(a, b)`, and is `%1` after that. */
typedef struct {
    Text *text;
    Map names, name_counts, labels;
} Dumper;

Dumper new_dumper(Arena *scratch, Text *text);
void dump_block(Dumper *dumper, Block block, int indent);
