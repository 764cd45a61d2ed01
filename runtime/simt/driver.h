/* What the SIMT schedule asks of CUDA or OpenCL. A driver also gives the memory functions and snn_device_close of
 * core/device.h. Launches run in order, and do not wait. */
#pragma once

#include "runtime/core/device.h"
#include "runtime/simt/launch.h"

/* The model's kernels come first, under their own numbers. */
typedef enum {
    SNN_ENTRY_BEGIN = SNN_KERNEL_TOTAL,
    SNN_ENTRY_DELIVER,
    SNN_ENTRY_SURVEY,
    SNN_ENTRY_QUANTISE,
    SNN_ENTRY_TOTAL
} SnnEntryPoint;

/* NULL for a kernel that this model lacks. */
const char *snn_entry_name(const SnnSimulation *simulation, int entry);

/* Sets the device and its name. */
bool snn_driver_open(SnnSimulation *simulation);
uint32_t snn_driver_multiprocessors(const SnnSimulation *simulation);

/* `threads` is a multiple of the block size, and not 0. */
bool snn_driver_launch(SnnSimulation *simulation, int entry, const SnnLayout *layout, const SnnLaunch *launch,
                       uint64_t threads);
/* Does what `launch_rounds` does. For each side that is the same every time, so the driver may replay it. */
bool snn_driver_replay(SnnSimulation *simulation, const SnnChunkOrder *order,
                       bool (*launch_rounds)(SnnSimulation *, const SnnChunkOrder *));

/* Waiting for a side ends when all that was launched before it was marked is done. */
bool snn_driver_mark(SnnSimulation *simulation, int side);
bool snn_driver_wait(SnnSimulation *simulation, int side);

/* The device code, which the Makefile builds into the program. It is followed by a NUL. */
extern const char snn_device_code[];
