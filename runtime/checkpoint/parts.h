/* What a checkpoint holds. Each file saves one part, and loads it. */
#pragma once

#include "runtime/checkpoint/format.h"

/* ---- checkpoint.c ---- */

bool snn_write_checkpoint(SnnSaver *saver);
/* Loads all but the settings, into a network that was constructed with those. */
bool snn_load_state(SnnLoader *loader);

/* ---- settings.c: the model, the seed, params and data ---- */

bool snn_save_settings(SnnSaver *saver);
/* The checks change nothing. */
bool snn_check_settings(SnnLoader *loader);
/* Gives a simulation that is not built the saved seed and params, or one that is built the params' later values. */
bool snn_load_settings(SnnLoader *loader);
bool snn_check_data(SnnLoader *loader);

/* ---- synapses.c: their number, and those of projections that are rewired ---- */

bool snn_save_synapses(SnnSaver *saver);
/* The lists must be as construction made them. */
bool snn_load_synapses(SnnLoader *loader);

/* ---- arrays.c: the arrays that the description lists as saved ---- */

static inline SnnTableName snn_saved_name(const SnnSavedDescription *saved) {
    return (SnnTableName){saved->what, saved->subject};
}

bool snn_save_arrays(SnnSaver *saver);
/* The check changes nothing. */
bool snn_check_arrays(SnnLoader *loader);
/* Gives rings their saved rows and all arrays their cells, and computes again what follows from them. */
bool snn_load_arrays(SnnLoader *loader);

/* ---- events.c: one of those arrays, the recent events of a population ---- */

bool snn_save_events(SnnSaver *saver, const SnnSavedDescription *saved, const uint32_t *events);
bool snn_count_event_rows(SnnLoader *loader, const SnnSavedDescription *saved, uint64_t *rows);
/* `events` are zeros. */
bool snn_load_events(SnnLoader *loader, const SnnSavedDescription *saved, uint32_t *events);

/* ---- sums.c: what is on its way in the rings of tiles ---- */

bool snn_save_sums(SnnSaver *saver);
bool snn_load_sums(SnnLoader *loader);

/* ---- disk.c ---- */

/* Has `write` fill a new file, which then takes the place of the path. Without `write`, only tries whether it could. */
bool snn_replace_checkpoint(SnnSaver *saver, bool (*write)(SnnSaver *saver));
/* Lets the simulation replace the checkpoint that it has restored. */
bool snn_adopt_checkpoint(SnnLoader *loader, uint32_t checksum);
bool snn_read_checkpoint(SnnLoader *loader, SnnBuffer *bytes);
