/* A rate clamp: after every step it reads the spikes of examples/cuba.snn, and stimulates cells to hold their mean rate
 * at a target.
 *
 *     snnc examples/cuba.snn -o gen && make -C gen lib
 *     cc -Igen/runtime examples/closed_loop.c -o clamp -Lgen -lsnn-cpu -Wl,-rpath,"$PWD/gen"
 *     ./clamp [SCHEDULE]
 */
#include <snn.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 10000, MOST_STIMULI = 32 };

static const double target_hz = 20;

static void check(SnnSimulation *simulation, SnnStatus status) {
    if (status == SNN_OK)
        return;
    fprintf(stderr, "error: %s\n", snn_message(simulation));
    exit(EXIT_FAILURE);
}

static double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The cells take turns to make up for the spikes that are missing so far. Gives the number of all spikes. */
static uint64_t clamp(SnnSimulation *simulation, size_t cells, size_t spikes) {
    uint64_t size = snn_population(simulation, cells).size, total = 0, turn = 0;
    double wanted_in_step = target_hz * (double)size * snn_info(simulation).dt / 1000;
    for (int step = 1; step <= STEPS; step++) {
        uint32_t ids[MOST_STIMULI];
        size_t count = 0;
        while (count < MOST_STIMULI && (double)(total + count) < wanted_in_step * step)
            ids[count++] = (uint32_t)(turn++ % size);
        const void *events; /* SnnEvent, each with its time and id */
        check(simulation, snn_inject(simulation, cells, ids, count));
        check(simulation, snn_step(simulation, 1));
        check(simulation, snn_drain(simulation, spikes, &events, &count));
        total += count;
    }
    return total;
}

int main(int argc, char **argv) {
    SnnSimulation *simulation = snn_create();
    if (!simulation)
        return EXIT_FAILURE;
    size_t cells, spikes;
    check(simulation, snn_find_population(simulation, "cells", &cells));
    check(simulation, snn_find_recording(simulation, "cells.spike", &spikes));
    if (argc > 1)
        check(simulation, snn_set_schedule(simulation, argv[1]));
    check(simulation, snn_build(simulation));

    double start = seconds_now();
    uint64_t total = clamp(simulation, cells, spikes), hash;
    double seconds = seconds_now() - start;

    check(simulation, snn_state_hash(simulation, &hash));
    SnnInfo info = snn_info(simulation);
    printf("%.2f Hz, state %016" PRIx64 ", %.1f us a step on %s\n",
           (double)total / (double)snn_population(simulation, cells).size / info.time * 1000, hash,
           seconds / STEPS * 1e6, info.device);
    snn_destroy(simulation);
    return EXIT_SUCCESS;
}
