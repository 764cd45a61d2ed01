/* Runs work on a team of OpenMP's threads. GCC's OpenMP keeps a pool for each thread that has led a team, and the child
 * of a fork would wait for ever for the pool that it inherits, whichever library began it. So there a new thread, the
 * leader, leads. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for RTLD_DEFAULT */
#endif
#include "runtime/devices/device.h"
#include "runtime/os/entry.h"
#include "runtime/os/host.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int threads;
    SnnTeamWork *work; /* NULL ends the leader */
    void *state;
} Job;

struct SnnTeamLeader {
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
    SnnTeamLeader *leader = argument;
    for (await(&leader->has_job); leader->job.work; await(&leader->has_job)) {
        lead(leader->job);
        sem_post(&leader->is_done);
    }
    return NULL;
}

void snn_end_team_leader(SnnDevice *device) {
    SnnTeamLeader *leader = device->leader;
    if (leader && leader->generation == snn_generation()) {
        leader->job.work = NULL;
        sem_post(&leader->has_job);
        pthread_join(leader->thread, NULL);
    }
    free(leader);
    device->leader = NULL;
}

/* NULL if there can be no more threads. */
static SnnTeamLeader *find_leader(SnnDevice *device) {
    if (device->leader && device->leader->generation == snn_generation())
        return device->leader;
    snn_end_team_leader(device);
    SnnTeamLeader *leader = calloc(1, sizeof *leader);
    if (!leader || sem_init(&leader->has_job, 0, 0) != 0 || sem_init(&leader->is_done, 0, 0) != 0 ||
        pthread_create(&leader->thread, NULL, serve, leader) != 0) {
        free(leader);
        return NULL;
    }
    leader->generation = snn_generation();
    return device->leader = leader;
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

void snn_run_team(SnnDevice *device, int threads, SnnTeamWork *work, void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (threads > 1 && snn_generation() == 0) {
        lead((Job){threads, work, state});
        pthread_once(&once, end_pool_before_forks);
    } else if (threads > 1 && find_leader(device)) {
        device->leader->job = (Job){threads, work, state};
        sem_post(&device->leader->has_job);
        await(&device->leader->is_done);
    } else {
        work(state, 0, 1);
    }
}
