/* Files and folders, as both the generated folder and the cache need them. */
#pragma once

#include "support/arena.h"

#include <dirent.h>
#include <stdbool.h>

/* Whether the file starts with the text. With `is_whole`, it must hold nothing more. */
bool file_starts_with(const char *path, const char *text, bool is_whole);

/* Makes the folders above a path. Returns false after reporting a failure. */
bool make_parents(Arena *arena, const char *path);
/* Writes a file and its folders, or reports why not. A file that has the text is left alone, so make does not
 * rebuild. */
bool write_file(Arena *arena, const char *path, const char *text);

/* The next name in the folder other than "." and "..", or NULL after the last. */
const char *next_name(DIR *folder);
