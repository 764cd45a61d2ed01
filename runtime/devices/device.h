/* What the core asks of a backend. A program is linked with one. */
#pragma once

#include "runtime/api/simulation.h"

extern const char snn_backend_name[];

/* Sets the device, its name, capacity and parallelism, the block size, the stretch, the tiles and the run_shift. */
bool snn_device_open(SnnSimulation *simulation);
/* Also after an open that failed. */
void snn_device_close(SnnSimulation *simulation);

/* Replaces the pool with a zeroed one. */
bool snn_device_allocate(SnnSimulation *simulation, SnnPool pool, uint64_t bytes);
bool snn_device_write(SnnSimulation *simulation, SnnPool pool, uint64_t offset, const void *bytes, uint64_t size);
/* Need not wait for a chunk that is under way. */
bool snn_device_read(SnnSimulation *simulation, SnnPool pool, uint64_t offset, void *bytes, uint64_t size);

/* Gives what snn_array_memory promises for a place in a pool. */
void *snn_device_lend(SnnSimulation *simulation, SnnPool pool, size_t *offset);
/* Waits for the work that others have given the device. */
bool snn_device_settle(SnnSimulation *simulation);

/* These return when the work is done. */
bool snn_device_run(SnnSimulation *simulation, SnnKernel kernel);
typedef enum { SNN_PASS_SURVEY, SNN_PASS_QUANTISE } SnnTablePass;
bool snn_device_pass_over_table(SnnSimulation *simulation, SnnTablePass pass);

/* Comes once the static table is built. */
void snn_device_limit_epoch(SnnSimulation *simulation);
/* Comes once the window is chosen. */
bool snn_device_prepare_steps(SnnSimulation *simulation);
/* Chunks run in order. One that follows a failure does nothing; nor does one that follows a chunk that ended early.
 * Beginning one takes the simulation's injections, and stamps their cells. */
bool snn_device_begin_chunk(SnnSimulation *simulation, const SnnChunkOrder *order);
bool snn_device_await_chunk(SnnSimulation *simulation, const SnnChunkOrder *order);
