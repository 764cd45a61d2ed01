/* Files and folders, as both the generated folder and the cache need them. */
#pragma once

#include "support/arena.h"

#include <dirent.h>
#include <stdbool.h>

/* Whether the file starts with the text. With `is_whole`, it must hold nothing more. */
bool file_starts_with(const char *path, const char *text, bool is_whole);

/* Makes each folder whose name is followed by a slash. Returns false after saying what is wrong. */
bool make_parents(char *path);
/* Writes a file and its folders, or reports why not. A file that has the text is left alone, so make does not
 * rebuild. */
bool write_file(Arena *arena, const char *path, const char *text);

/* The next name in the folder other than "." and "..", or NULL after the last. */
const char *next_name(DIR *folder);
/* Follows no link. */
void remove_tree(Arena *arena, const char *path);
