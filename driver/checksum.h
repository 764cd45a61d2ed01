/* A crash of the machine can leave files empty, short or zeroed under their final names. So each cache entry carries a
 * checksum: a program or library after its last byte, where no loader looks, and a folder in a file of its own. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>

/* Adds the checksum to a file or folder. Returns false after reporting a failure. */
bool append_checksum(Arena *arena, const char *path);
/* Whether the file or folder exists and matches its checksum. */
bool is_intact(Arena *arena, const char *path);
