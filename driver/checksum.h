/* A crash of the machine can leave files empty, short or zeroed under their final names. So an entry of the cache
 * carries a checksum, its seal: a program or library after its last byte, where no loader looks, and a folder in a
 * file. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>

/* Returns false after saying what is wrong. */
bool append_checksum(Arena *arena, const char *path);
/* Whether it is there, and as it was when it was sealed. */
bool is_intact(Arena *arena, const char *path);
