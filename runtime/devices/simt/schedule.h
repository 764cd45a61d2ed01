/* The host sides of the two SIMT schedules. */
#pragma once

#include "runtime/devices/simt/driver.h"

/* ---- launched.c ---- */

bool snn_prepare_launched(SnnDevice *device);
bool snn_launch_kernel(SnnDevice *device, SnnKernel kernel, SnnLayout layout);
bool snn_launch_over_segments(SnnDevice *device, uint32_t entry);
bool snn_launch_chunk(SnnDevice *device, const SnnChunkOrder *order);

/* ---- resident.c ---- */

/* Sets the number of tiles if the model fits the device. Otherwise it gives false, and the reason. */
bool snn_try_resident(SnnDevice *device, char *reason, size_t size);
/* Comes before the window is final, and may shorten it. */
void snn_fit_resident(SnnDevice *device);
bool snn_prepare_resident(SnnDevice *device);
bool snn_launch_resident(SnnDevice *device, const SnnChunkOrder *order);

/* ---- schedule.c ---- */

bool snn_finish_launches(SnnDevice *device);
/* The fewest threads, a power of two, that read a segment of `factor` times the mean length in one go. */
uint32_t snn_lanes_for_segments(const SnnDevice *device, double factor);
