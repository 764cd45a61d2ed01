/* The files of a program. */
#pragma once

#include "grammar/syntax.h"

/* Parses the source, and appends its declarations with those of each imported file in place of its first `import`.
 * Tells whether all could be read. */
bool load_declarations(Arena *arena, const Source *source, Diagnostics *diagnostics, SyntaxDeclarations *declarations);

/* The path is relative to the file that it is written in. */
const char *absolute_path(Arena *arena, SyntaxName path);
