/* Keeps the message of a call that fails, and calls the caller back. */
#include "runtime/api/simulation.h"

#include <stdio.h>
#include <stdlib.h>

bool snn_fail(SnnSimulation *simulation, SnnStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(simulation->message, sizeof simulation->message, format, arguments);
    va_end(arguments);
    simulation->status = status;
    simulation->ranks.is_failing = true;
    return false;
}

bool snn_fail_for_memory(SnnSimulation *simulation) {
    return snn_fail(simulation, SNN_ERROR_SYSTEM, "the host has run out of memory");
}

bool snn_fail_for_device_memory(SnnSimulation *simulation, double needed_bytes) {
    return snn_fail(simulation, SNN_ERROR_SYSTEM,
                    "too little memory: the network needs at least %.2f GB, and the %s has %.2f GB%s",
                    needed_bytes / 1e9, simulation->device_name, simulation->capacity / 1e9,
                    needed_bytes > simulation->capacity ? "" : ", of which too much is in use");
}

void snn_warn(const SnnSimulation *simulation, const char *format, ...) {
    char message[sizeof simulation->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    SNN_STEP_OUT;
    if (simulation->callbacks.warn)
        simulation->callbacks.warn(simulation->callbacks.context, message);
}

void snn_pass_line(const SnnSimulation *simulation, const char *line) {
    SNN_STEP_OUT;
    simulation->callbacks.print(simulation->callbacks.context, line);
}

bool snn_is_told_to_stop(const SnnSimulation *simulation) {
    if (!simulation->callbacks.progress)
        return false;
    SNN_STEP_OUT;
    return !simulation->callbacks.progress(simulation->callbacks.context);
}

void *snn_allocate(SnnSimulation *simulation, uint64_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        snn_fail_for_memory(simulation);
    return memory;
}

SnnStatus snn_outcome(const SnnSimulation *simulation, bool has_succeeded) {
    return has_succeeded ? SNN_OK : simulation->status;
}

bool snn_require_unbuilt(SnnSimulation *simulation, const char *what) {
    return (!simulation->is_built && !simulation->is_broken) ||
           snn_fail(simulation, SNN_ERROR_USAGE, "%s must be set before the simulation is built", what);
}

bool snn_has_lost_driver(const SnnSimulation *simulation) {
    return simulation->has_driver && simulation->generation != snn_generation();
}

static bool require_driver(SnnSimulation *simulation) {
    return !snn_has_lost_driver(simulation) ||
           snn_fail(simulation, SNN_ERROR_USAGE,
                    "a simulation on a GPU does not survive a fork; use it in the process that built it");
}

bool snn_require_built(SnnSimulation *simulation) {
    return require_driver(simulation) &&
           (simulation->is_built || snn_fail(simulation, SNN_ERROR_USAGE, "the simulation has not been built"));
}

bool snn_require_unbroken(SnnSimulation *simulation) {
    return require_driver(simulation) &&
           (!simulation->is_broken || snn_fail(simulation, SNN_ERROR_USAGE, "the simulation has already failed"));
}

bool snn_require_sound(SnnSimulation *simulation) {
    return snn_require_built(simulation) && snn_require_unbroken(simulation);
}

const char *snn_message(const SnnSimulation *simulation) { return simulation->message; }
