/* A checkpoint as a list of named tables of numbers. docs/checkpoints.md has the format, which every later release
 * must go on reading. */
#pragma once

#include "runtime/os/crc.h"
#include "runtime/step/stepper.h"

#include <stdio.h>

#define SNN_CHECKPOINT_MAGIC "\x89SNNC\r\n\x1a"
enum { SNN_CHECKPOINT_MAGIC_BYTES = 8, SNN_CHECKPOINT_VERSION = 1 };

/* As numpy has them. */
enum { SNN_CELL_BOOL = 'b', SNN_CELL_INT = 'i', SNN_CELL_UNSIGNED = 'u', SNN_CELL_REAL = 'f', SNN_CELL_TEXT = 'S' };

/* A table's name is what it holds, a space, and of what: "var cells.v". */
typedef struct {
    const char *what, *subject;
} SnnTableName;

typedef struct {
    uint16_t cell_kind, cell_bytes;
    uint64_t rows, columns;
    const void *cells; /* of a table that was read: aligned to 8 bytes */
} SnnTable;

static inline SnnTable snn_row_of_words(const uint64_t *words, uint64_t count) {
    return (SnnTable){SNN_CELL_UNSIGNED, sizeof *words, 1, count, words};
}

/* What a simulation remembers of its checkpoints. */
typedef struct {
    SnnBuffer checksums; /* a uint32_t each: of the checkpoints that were saved or restored, until they are replaced */
    int64_t resumed_step;
    uint32_t resumed_checksum;
} SnnCheckpointHistory;

/* ---- writing.c ---- */

typedef struct {
    SnnStepper *stepper;
    SnnCheckpointHistory *history;
    const char *path;
    FILE *file;    /* NULL on a rank that only gives its part to the first */
    bool replaces; /* a checkpoint that is not the simulation's own too */
    SnnCrc crc;
    uint32_t checksum; /* once it has ended */
} SnnSaver;

bool snn_write_opening(SnnSaver *saver);
bool snn_write_table(SnnSaver *saver, SnnTableName name, SnnTable table);
bool snn_write_ending(SnnSaver *saver);
/* Fails the save, with errno as the cause. */
bool snn_fail_to_save(const SnnSaver *saver);

/* ---- reading.c ---- */

typedef struct {
    SnnStepper *stepper;
    SnnCheckpointHistory *history;
    const char *path;
    bool is_built, has_seed; /* of the simulation, when the caller began to restore it */
    SnnBuffer index;         /* of the tables, which point into the bytes */
} SnnLoader;

/* Checks the bytes, which must be aligned to 8, and finds their tables. The index must be freed after a failure too. */
bool snn_index_tables(SnnLoader *loader, const char *bytes, size_t size);
bool snn_lacks_table(SnnLoader *loader, SnnTableName name);
/* Fails unless the table is there, with the kind of cell that is `wanted` and each of its sizes that is not 0. */
bool snn_find_table(SnnLoader *loader, SnnTableName name, SnnTable wanted, SnnTable *table);
bool snn_read_words(SnnLoader *loader, SnnTableName name, uint64_t *words, uint64_t count);
/* The message goes on from "cannot resume from PATH: ". */
bool snn_refuse(SnnLoader *loader, const char *format, ...) SNN_PRINTF(2, 3);
bool snn_refuse_table(SnnLoader *loader, SnnTableName name);
