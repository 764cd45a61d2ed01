/* Runs work on a team of OpenMP's threads. GCC's OpenMP keeps a pool for each thread that has led a team, and the child
 * of a fork would wait for ever for the pool that it inherits, whichever library began it. So there a new thread, the
 * deputy, leads. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for RTLD_DEFAULT */
#endif
#include "runtime/api/simulation.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int threads;
    SnnTeamWork *work; /* NULL ends the deputy */
    void *state;
} Job;

struct SnnDeputy {
    unsigned generation;
    pthread_t thread;
    sem_t has_job, is_done;
    Job job;
};

static void lead(Job job) {
#pragma omp parallel num_threads(job.threads)
    {
        SNN_ENTER;
        job.work(job.state, (uint32_t)omp_get_thread_num(), (uint32_t)omp_get_num_threads());
    }
}

/* ---- In the child of a fork ---- */

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) /* a signal has come */
        continue;
}

static void *serve(void *argument) {
    SnnDeputy *deputy = argument;
    for (await(&deputy->has_job); deputy->job.work; await(&deputy->has_job)) {
        lead(deputy->job);
        sem_post(&deputy->is_done);
    }
    return NULL;
}

void snn_dismiss_deputy(SnnSimulation *simulation) {
    SnnDeputy *deputy = simulation->deputy;
    if (deputy && deputy->generation == snn_generation()) {
        deputy->job.work = NULL;
        sem_post(&deputy->has_job);
        pthread_join(deputy->thread, NULL);
    }
    free(deputy);
    simulation->deputy = NULL;
}

/* NULL if there can be no more threads. */
static SnnDeputy *find_deputy(SnnSimulation *simulation) {
    if (simulation->deputy && simulation->deputy->generation == snn_generation())
        return simulation->deputy;
    snn_dismiss_deputy(simulation);
    SnnDeputy *deputy = calloc(1, sizeof *deputy);
    if (!deputy || sem_init(&deputy->has_job, 0, 0) != 0 || sem_init(&deputy->is_done, 0, 0) != 0 ||
        pthread_create(&deputy->thread, NULL, serve, deputy) != 0) {
        free(deputy);
        return NULL;
    }
    deputy->generation = snn_generation();
    return simulation->deputy = deputy;
}

/* ---- In its parent ---- */

/* Keeps our pool from hanging the child's other users of OpenMP. The function is looked up, because the OpenMP that
 * another library has loaded may be older than version 5. */
static void end_pool(void) {
    enum { PAUSE_SOFT = 1 };
    int (*pause)(int kind);
    void *address = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    memcpy((void *)&pause, (void *)&address, sizeof pause);
    if (pause && snn_generation() == 0)
        pause(PAUSE_SOFT);
}

static void end_pool_before_forks(void) { pthread_atfork(end_pool, NULL, NULL); }

void snn_run_team(SnnSimulation *simulation, int threads, SnnTeamWork *work, void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (threads > 1 && snn_generation() == 0) {
        lead((Job){threads, work, state});
        pthread_once(&once, end_pool_before_forks);
    } else if (threads > 1 && find_deputy(simulation)) {
        simulation->deputy->job = (Job){threads, work, state};
        sem_post(&simulation->deputy->has_job);
        await(&simulation->deputy->is_done);
    } else {
        work(state, 0, 1);
    }
}
