/* Where the threads of a chunk meet. A round may take only microseconds, so a thread that waits first spins; but the
 * one that it waits for may need its core, so it then yields, and at last sleeps. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <time.h>

/* Starts at zero. */
typedef struct {
    _Alignas(128) uint64_t arrivals;
} SnnBarrier;

static inline void snn_wait_a_little(uint64_t attempt) {
    enum { SPINS = 1000, YIELDS = 1000, NAP_NANOSECONDS = 50000 };
    if (attempt >= SPINS + YIELDS)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    else if (attempt >= SPINS)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* Returns once all threads have called it. Each then sees all that the others wrote before. */
static inline void snn_meet(SnnBarrier *barrier, uint32_t threads) {
    if (threads == 1)
        return;
    uint64_t goal = (__atomic_fetch_add(&barrier->arrivals, 1, __ATOMIC_ACQ_REL) / threads + 1) * threads;
    for (uint64_t attempt = 0; __atomic_load_n(&barrier->arrivals, __ATOMIC_ACQUIRE) < goal; attempt++)
        snn_wait_a_little(attempt);
}
