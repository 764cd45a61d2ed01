/* What the host allows this process. Containers and job schedulers set limits through control groups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes. */
double snn_host_memory(void);
/* How many threads can run at once in each of this machine's ranks, unless OMP_NUM_THREADS says otherwise. */
int snn_host_threads(uint32_t local_ranks);

/* A number that is higher in the child of a fork than in its parent, and 0 where the program itself began. */
unsigned snn_generation(void);
