/* The text of a model file, and places in it. A place is a range of bytes; lines and columns are found on demand. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct Source {
    const char *path, *text;
    size_t length;
    bool is_library;
    const struct SourcePosition *marks; /* the line and column of every 64th byte */
    const char *folder; /* of an import: its folder relative to the model's, with a last slash unless it is empty */
} Source;

/* Half-open, in bytes. A zeroed span is nowhere. */
typedef struct SourceSpan {
    const Source *source;
    uint32_t begin, end;
} SourceSpan;

/* Whether the span is in the user's text, and not in the library or nowhere. */
static inline bool is_users(SourceSpan span) { return span.source && !span.source->is_library; }

/* Copies the path and the text, less a byte order mark. The copy is NUL-terminated. */
NEVER_NULL Source *make_source(Arena *arena, const char *path, const char *text, size_t length);

/* Returns NULL and sets errno if the file cannot be read, is a directory, or is larger than any model. */
Source *read_source(Arena *arena, const char *path);
/* read_source for an open file, which is closed afterwards. */
Source *read_stream(Arena *arena, const char *path, FILE *file);

/* Whether a line begins after this byte of a source: it is an LF, or a CR alone. */
bool is_line_break(const char *byte);

/* The line and column where the span begins, from 1, or 0 without a source. Columns count characters; a tab is one. */
int span_line(SourceSpan span);
int span_column(SourceSpan span);

/* The span from the beginning of `first` to the end of `last`; just `first` if they are in different sources. */
SourceSpan span_join(SourceSpan first, SourceSpan last);

/* A copy of the span's text. */
NEVER_NULL const char *span_text(Arena *arena, SourceSpan span);
