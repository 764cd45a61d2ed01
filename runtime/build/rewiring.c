/* Rewires as an update has asked: drops the synapses that it marked, and merges in those that its rows added. */
#include "runtime/api/simulation.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t pair, identity;
    int64_t origin; /* its old rank, or the complement of its place among the additions */
} Synapse;

typedef struct {
    SnnSimulation *simulation;
    const SnnRewiringDescription *rewiring;
    const SnnListDescription *list;
    Synapse *synapses;
    uint64_t old_count, count;
} Rewirer;

static int compare_synapses(const void *left, const void *right) {
    const Synapse *a = left, *b = right;
    return a->pair != b->pair ? (a->pair > b->pair) - (a->pair < b->pair)
                              : (a->identity > b->identity) - (a->identity < b->identity);
}

/* A row ends when it is out of room, so the rows run again with more. */
static bool fit_rows(SnnSimulation *simulation, const SnnRewiringDescription *rewiring) {
    for (;;) {
        *snn_scalar(simulation, rewiring->wanted_room) = 0;
        if (!snn_run_kernel(simulation, rewiring->row_kernel))
            return false;
        uint64_t wanted = *snn_scalar(simulation, rewiring->wanted_room);
        if (wanted <= *snn_scalar(simulation, rewiring->room))
            return true;
        *snn_scalar(simulation, rewiring->room) = 2 * wanted - 1;
        if (!snn_place_sized(simulation))
            return false;
    }
}

static void note_print(void *has_printed, const char *text) {
    (void)text;
    *(bool *)has_printed = true;
}

/* However often the rows run, they print once. */
static bool run_rows(SnnSimulation *simulation, const SnnRewiringDescription *rewiring) {
    SnnCallbacks callbacks = simulation->callbacks;
    bool has_printed = false;
    simulation->callbacks = (SnnCallbacks){.print = note_print, .context = &has_printed};
    bool has_fitted = fit_rows(simulation, rewiring);
    simulation->callbacks = callbacks;
    return (!has_printed || snn_run_kernel(simulation, rewiring->row_kernel)) && has_fitted;
}

static void merge_rows(Rewirer *rewirer, const int64_t *pairs, const uint8_t *removed, const int64_t *counts,
                       const uint32_t *targets) {
    SnnSimulation *simulation = rewirer->simulation;
    uint64_t room = *snn_scalar(simulation, rewirer->rewiring->room), rank = 0;
    uint64_t rows = simulation->arrays[rewirer->rewiring->added_counts].length;
    uint64_t first_identity = *snn_scalar(simulation, rewirer->rewiring->first_identity);
    *snn_scalar(simulation, rewirer->list->added) += rows * *snn_scalar(simulation, rewirer->rewiring->wanted_room);
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t first = rewirer->count;
        for (; rank < rewirer->old_count && (uint64_t)pairs[2 * rank] >> 32 == row; rank++)
            if (!removed[rank])
                rewirer->synapses[rewirer->count++] = (Synapse){pairs[2 * rank], pairs[2 * rank + 1], (int64_t)rank};
        for (uint64_t number = 0, place = row * room; number < (uint64_t)counts[row]; number++, place++)
            rewirer->synapses[rewirer->count++] =
                (Synapse){(int64_t)(row << 32 | targets[place]), (int64_t)(first_identity + number * rows + row),
                          ~(int64_t)place};
        if (counts[row] > 0)
            qsort(rewirer->synapses + first, rewirer->count - first, sizeof(Synapse), compare_synapses);
    }
}

static bool list_synapses(Rewirer *rewirer) {
    SnnSimulation *simulation = rewirer->simulation;
    const SnnRewiringDescription *rewiring = rewirer->rewiring;
    int64_t *pairs = snn_download(simulation, rewirer->list->sorted),
            *counts = snn_download(simulation, rewiring->added_counts);
    uint8_t *removed = snn_download(simulation, rewiring->removed);
    uint32_t *targets = snn_download(simulation, rewiring->added_targets);
    rewirer->synapses = snn_allocate(
        simulation, rewirer->old_count + simulation->arrays[rewiring->added_targets].length, sizeof(Synapse));
    bool has_room = pairs && counts && removed && targets && rewirer->synapses;
    if (has_room)
        merge_rows(rewirer, pairs, removed, counts, targets);
    free(pairs);
    free(counts);
    free(removed);
    free(targets);
    return has_room;
}

/* Moves the cells of an array that has one for each synapse, and perhaps for each instance. New ones are zero. */
static void move_cells(void *state, SnnArrayId id, const char *old_cells, char *cells) {
    const Rewirer *rewirer = state;
    const SnnArrayDescription *array = snn_form(rewirer->simulation->model, id);
    for (uint64_t rank = 0; rank < rewirer->count; rank++) {
        Synapse synapse = rewirer->synapses[rank];
        if (id == rewirer->list->sorted)
            memcpy(cells + rank * 2 * sizeof(int64_t), &synapse, 2 * sizeof(int64_t));
        else if (id == rewirer->list->origins && synapse.origin < 0)
            memcpy(cells + rank * sizeof(int64_t), &synapse.origin, sizeof(int64_t));
        else if (synapse.origin >= 0)
            for (uint64_t instance = 0; instance < array->length; instance++)
                memcpy(cells + (instance * rewirer->count + rank) * array->cell_bytes,
                       old_cells + (instance * rewirer->old_count + (uint64_t)synapse.origin) * array->cell_bytes,
                       array->cell_bytes);
    }
}

static bool move_synapses(Rewirer *rewirer) {
    SnnSimulation *simulation = rewirer->simulation;
    const SnnListDescription *list = rewirer->list;
    *snn_scalar(simulation, list->count) = *snn_scalar(simulation, list->room) = rewirer->count;
    SnnMover mover = {list->room, move_cells, rewirer};
    return snn_resize_pool(simulation, SNN_POOL_LISTS, &mover) && snn_resize_pool(simulation, SNN_POOL_SIZED, &mover);
}

bool snn_rewire(SnnSimulation *simulation, const SnnRewiringDescription *rewiring) {
    const SnnListDescription *list = &simulation->model->lists[rewiring->list];
    Rewirer rewirer = {simulation, rewiring, list, .old_count = *snn_scalar(simulation, list->room)};
    *snn_scalar(simulation, rewiring->first_identity) = SNN_FIRST_ADDED_IDENTITY + *snn_scalar(simulation, list->added);
    bool is_done = run_rows(simulation, rewiring) && list_synapses(&rewirer) && move_synapses(&rewirer) &&
                   snn_run_kernel(simulation, rewiring->birth_kernel) && snn_size_synapses(simulation) &&
                   snn_place_sized(simulation) && snn_arrange_synapses(simulation) && snn_check_coupling(simulation) &&
                   snn_load_stages(simulation);
    free(rewirer.synapses);
    return is_done;
}
