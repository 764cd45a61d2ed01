/* The barrier of the threads of a chunk. An epoch may take only microseconds, so a thread that waits first spins,
 * whatever OpenMP's policy is. But the one that it waits for may need its processor, so it soon sleeps, and the sooner
 * the more often it has spun in vain. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    _Alignas(128) uint64_t arrivals;
    uint32_t sleepers;
    pthread_mutex_t lock;
    pthread_cond_t is_complete;
} SnnBarrier;

#define SNN_NEW_BARRIER                                                                                                \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .is_complete = PTHREAD_COND_INITIALIZER }

/* Each thread has its own. The counts start at zero. */
typedef struct {
    SnnBarrier *barrier;
    uint32_t threads;
    uint32_t waits, vain_spins; /* the latter in a row */
} SnnWaiter;

static inline bool snn_have_arrived(SnnBarrier *barrier, uint64_t goal) {
    return __atomic_load_n(&barrier->arrivals, __ATOMIC_SEQ_CST) >= goal;
}

static inline bool snn_spin(SnnWaiter *waiter, uint64_t goal) {
    enum {
        SPINS = 1 << 12, /* some tens of microseconds: longer than it takes to wake a thread */
        MOST_HALVINGS = 8,
        WAITS_BETWEEN_TRIALS = 64, /* of the whole time, or threads that took to sleeping would never stop */
    };
    uint32_t spins = ++waiter->waits % WAITS_BETWEEN_TRIALS == 0 ? SPINS : SPINS >> waiter->vain_spins;
    for (; spins > 0; spins--) {
        if (snn_have_arrived(waiter->barrier, goal)) {
            waiter->vain_spins = 0;
            return true;
        }
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    waiter->vain_spins += waiter->vain_spins < MOST_HALVINGS;
    return false;
}

static inline void snn_sleep(SnnBarrier *barrier, uint64_t goal) {
    pthread_mutex_lock(&barrier->lock);
    __atomic_fetch_add(&barrier->sleepers, 1, __ATOMIC_SEQ_CST);
    while (!snn_have_arrived(barrier, goal))
        pthread_cond_wait(&barrier->is_complete, &barrier->lock);
    __atomic_fetch_sub(&barrier->sleepers, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&barrier->lock);
}

/* Returns once all threads have called it. Each then sees all that the others wrote before. */
static inline void snn_barrier(SnnWaiter *waiter) {
    SnnBarrier *barrier = waiter->barrier;
    uint32_t threads = waiter->threads;
    if (threads == 1)
        return;
    uint64_t arrivals = __atomic_add_fetch(&barrier->arrivals, 1, __ATOMIC_SEQ_CST);
    if (arrivals % threads != 0) {
        uint64_t goal = (arrivals / threads + 1) * threads;
        if (!snn_spin(waiter, goal))
            snn_sleep(barrier, goal);
    } else if (__atomic_load_n(&barrier->sleepers, __ATOMIC_SEQ_CST) > 0) {
        pthread_mutex_lock(&barrier->lock);
        pthread_cond_broadcast(&barrier->is_complete);
        pthread_mutex_unlock(&barrier->lock);
    }
}
