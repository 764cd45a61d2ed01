/* Files and folders, as both the generated folder and the cache need them. */
#pragma once

#include "support/arena.h"

#include <dirent.h>
#include <stdbool.h>

/* With `is_whole`, the file must hold nothing more. */
bool file_starts_with(const char *path, const char *text, bool is_whole);

/* Makes each folder whose name is followed by a slash. Returns false after saying what is wrong. */
bool make_parents(char *path);
/* Likewise. A file that already has the text is left alone, so make rebuilds no more than it must. */
bool write_file(Arena *arena, const char *path, const char *text);

/* Skips "." and "..", and gives NULL after the last. */
const char *next_name(DIR *folder);
/* Follows no link. */
void remove_tree(Arena *arena, const char *path);
