/* The file in which --tune saves its choices, and from which --tuning loads them. */
#pragma once

#include "runtime/cli/choices.h"

/* A name as the file holds it: cut to fit, trimmed, and with '?' for what would end a line or start a comment. */
typedef struct {
    char text[256];
} SnnTuningName;

SnnTuningName snn_tuning_name(const char *name);

typedef struct {
    SnnTuningName model, backend, device;
    SnnChoices choices;
} SnnTuning;

/* These report their own failures. The simulation, which need not be built, tells the names of the knobs. */

bool snn_load_tuning(const char *path, const SnnSimulation *simulation, SnnTuning *tuning, SnnConsole *console);
/* Fails if the folder cannot be written, or if something other than a tuning file is there. */
bool snn_check_tuning_place(const char *path, SnnConsole *console);
/* Checks the place too. An earlier file is moved aside unless this `replaces` it. A reader never sees a part of one. */
bool snn_save_tuning(const char *path, const SnnSimulation *simulation, const SnnTuning *tuning, bool replaces,
                     SnnConsole *console);
