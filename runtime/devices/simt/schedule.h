/* The host sides of the two SIMT schedules. */
#pragma once

#include "runtime/devices/simt/driver.h"

/* ---- launched.c ---- */

bool snn_prepare_launched(SnnSimulation *simulation);
bool snn_launch_kernel(SnnSimulation *simulation, SnnKernel kernel, SnnLayout layout);
bool snn_launch_over_segments(SnnSimulation *simulation, uint32_t entry);
bool snn_launch_chunk(SnnSimulation *simulation, const SnnChunkOrder *order);

/* ---- resident.c ---- */

/* Sets the number of tiles if the model fits the device. Otherwise it gives false, and the reason. */
bool snn_try_resident(SnnSimulation *simulation, char *reason, size_t size);
/* Comes before the window is final, and may shorten it. */
void snn_fit_resident(SnnSimulation *simulation);
bool snn_prepare_resident(SnnSimulation *simulation);
bool snn_launch_resident(SnnSimulation *simulation, const SnnChunkOrder *order);

/* ---- schedule.c ---- */

bool snn_finish_launches(SnnSimulation *simulation);
/* The fewest threads, a power of two, that read a segment of `stretch` times the mean length in one go. */
uint32_t snn_lanes_for_segments(const SnnSimulation *simulation, double adjacent_runs);
