/* What output folders, checkpoints and tuning files do alike to keep results safe. A failure is left in errno. */
#pragma once

#include "runtime/os/buffer.h"

/* With a number, it names what was moved aside: out/earlier-1/, run.earlier-1.ck. */
#define SNN_EARLIER "earlier-"

typedef enum { SNN_LOCK_HELD, SNN_LOCK_BUSY, SNN_LOCK_UNSUPPORTED } SnnLock;

/* Locks the file that was opened for writing as `name` in `folder`. Its holder may rename or remove it. */
SnnLock snn_lock_file(int descriptor, int folder, const char *name);
/* Renames run.ck to the first of run.earlier-1.ck, run.earlier-2.ck and so on that is free, which `aside` gets. */
bool snn_move_file_aside(const char *path, SnnBuffer *aside);
