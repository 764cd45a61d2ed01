/* The table that closes a run: how much each population fired, and how long it all took. */
#include "runtime/cli/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Beyond this many rows the last one sums the remaining populations. run.json has them all. */
enum { MOST_ROWS = 20, NARROWEST_LABEL = 16 };

typedef struct {
    SnnPopulationInfo rows[MOST_ROWS], total;
    size_t count; /* of all populations that can spike */
    int label_width;
} Table;

static void add_population(SnnPopulationInfo *sum, const SnnPopulationInfo *population) {
    sum->size += population->size;
    sum->spikes += population->spikes;
}

static Table tabulate(const SnnSimulation *simulation) {
    Table table = {.total = {.name = "all"}, .label_width = NARROWEST_LABEL};
    size_t population_count = snn_info(simulation).population_count;
    for (size_t i = 0; i < population_count; i++) {
        SnnPopulationInfo population = snn_population(simulation, i);
        if (!population.can_spike)
            continue;
        add_population(&table.total, &population);
        if (table.count++ >= MOST_ROWS) {
            add_population(&table.rows[MOST_ROWS - 1], &population);
            continue;
        }
        table.rows[table.count - 1] = population;
        if ((int)strlen(population.name) > table.label_width)
            table.label_width = (int)strlen(population.name);
    }
    return table;
}

/* `seconds` are those of all instances together. */
static void print_row(const char *label, int width, const SnnPopulationInfo *row, double seconds) {
    printf("%-*s %10" PRIu64 " %13" PRIu64, width, label, row->size, row->spikes);
    if (row->size > 0 && seconds > 0)
        printf(" %10.3f\n", (double)row->spikes / (double)row->size / seconds);
    else
        printf(" %10s\n", "-");
}

static void print_table(const Table *table, double seconds) {
    printf("%-*s %10s %13s %10s\n", table->label_width, "population", "neurons", "spikes", "rate (Hz)");
    for (size_t i = 0; i < table->count && i < MOST_ROWS; i++) {
        char others[32];
        (void)snprintf(others, sizeof others, "(%zu more)", table->count - i);
        bool sums_others = i == MOST_ROWS - 1 && table->count > MOST_ROWS;
        print_row(sums_others ? others : table->rows[i].name, table->label_width, &table->rows[i], seconds);
    }
    if (table->count > 1)
        print_row(table->total.name, table->label_width, &table->total, seconds);
    printf("\n");
}

static void print_times(const SnnRun *run, const SnnInfo *info, int width) {
    int64_t steps = info->step - info->resumed_step;
    printf("%-*s %s", width, "backend", info->backend);
    if (info->device != NULL && info->device[0] != '\0')
        printf(", %s", info->device);
    if (info->threads > 0)
        printf(", %d thread%s", info->threads, info->threads == 1 ? "" : "s");
    if (run->ranks > 1)
        printf(", on each of %" PRIu32 " ranks", run->ranks);
    if (info->schedule != NULL)
        printf("\n%-*s %s: %s", width, "schedule", info->schedule, info->schedule_reason);
    printf("\n%-*s %s for %" PRIu64 " synapses, %.1f MB%s\n", width, "construction",
           snn_time_text(info->construct_seconds).text, info->synapses, (double)info->memory / 1e6,
           run->ranks > 1 ? " on the first rank" : "");
    if (steps > 0) {
        printf("%-*s %s for %" PRId64 " steps, %.2f us a step\n", width, "simulation",
               snn_time_text(run->simulate_seconds).text, steps, 1e6 * run->simulate_seconds / (double)steps);
        printf("%-*s %.4g (seconds for each second of model time)\n", width, "real-time factor",
               run->simulate_seconds / ((double)steps * info->dt / 1e3));
    }
    printf("%-*s %zu in %s\n", width, "recordings", run->file_count, run->folder.path);
}

void snn_print_summary(const SnnRun *run) {
    SnnInfo info = snn_info(run->simulation);
    double model_seconds = (double)info.step * info.dt / 1e3;
    Table table = tabulate(run->simulation);
    if (table.count > 0)
        print_table(&table, model_seconds * info.batch);
    print_times(run, &info, table.label_width);
}
