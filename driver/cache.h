/* The folder in which built simulators and compiled runtimes are kept. An entry is made under another name and then
 * renamed, and never changes after that, so any number of processes may share the folder without locks. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* Adds a text, which may be NULL, to the key of an entry. */
uint64_t add_to_key(uint64_t key, const char *text);
/* Creates the cache's folder and returns its absolute path, or NULL after reporting why not. */
const char *open_cache(Arena *arena);
const char *entry_path(Arena *arena, const char *cache, const char *kind, uint64_t key);
/* Tells whether the entry exists, and renews its time of last use. */
bool use_entry(const char *path);
/* A new folder in the cache, or NULL after saying what is wrong. */
const char *make_temporary(Arena *arena, const char *cache);
void remove_entry(Arena *arena, const char *path);
/* Removes entries that have long been unused, and abandoned temporary folders. */
void prune_cache(Arena *arena, const char *cache);
