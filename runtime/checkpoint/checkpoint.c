/* Saves a simulation, and restores one: constructs it as the saved run did, then replaces what has changed since. */
#include "runtime/checkpoint/parts.h"
#include "runtime/ranks/ranks.h"

#include <string.h>

static const SnnTableName run_step = {"run", "step"};

static SnnTableName spikes_of(const SnnSimulation *simulation, size_t population) {
    return (SnnTableName){"spikes", simulation->model->group_names[population]};
}

/* ---- Saving ---- */

static bool save_event_counts(SnnSaver *saver) {
    bool is_working = true;
    for (size_t index = 0; is_working && index < saver->simulation->model->population_count; index++) {
        SnnPopulationInfo population = snn_population(saver->simulation, index);
        is_working = !population.can_spike || snn_write_table(saver, spikes_of(saver->simulation, index),
                                                              snn_row_of_words(&population.spikes, 1));
    }
    return is_working;
}

static bool write_checkpoint(SnnSaver *saver) {
    uint64_t step = (uint64_t)saver->simulation->step;
    return snn_write_opening(saver) && snn_save_settings(saver) &&
           snn_write_table(saver, run_step, snn_row_of_words(&step, 1)) && save_event_counts(saver) &&
           snn_save_synapses(saver) && snn_save_arrays(saver) && snn_save_sums(saver) && snn_write_ending(saver);
}

static SnnStatus save(SnnSaver *saver) {
    SNN_ENTER;
    SnnSimulation *simulation = saver->simulation;
    if (!snn_require_sound(simulation) || !snn_settle(simulation))
        return simulation->status;
    if (simulation->injections.length > 0)
        return SNN_MISUSE(simulation, "injected spikes are waiting for the next step; save before injecting "
                                      "them, or after that step");
    bool is_saved = snn_is_root(simulation) ? snn_replace_checkpoint(saver, write_checkpoint) : write_checkpoint(saver);
    return snn_outcome(simulation, snn_agree(simulation, is_saved));
}

SnnStatus snn_save(SnnSimulation *simulation, const char *path) {
    return save(&(SnnSaver){.simulation = simulation, .path = path});
}

SnnStatus snn_save_replacing(SnnSimulation *simulation, const char *path) {
    return save(&(SnnSaver){.simulation = simulation, .path = path, .replaces = true});
}

SnnStatus snn_check_save_path(SnnSimulation *simulation, const char *path) {
    SnnSaver saver = {.simulation = simulation, .path = path};
    return snn_outcome(simulation,
                       snn_agree(simulation, !snn_is_root(simulation) || snn_replace_checkpoint(&saver, NULL)));
}

/* ---- Restoring ---- */

static bool load_step(SnnLoader *loader) {
    uint64_t step;
    if (!snn_read_words(loader, run_step, &step, 1))
        return false;
    if (step > INT64_MAX / 2)
        return snn_refuse_table(loader, run_step);
    loader->simulation->step = loader->simulation->resumed_step = (int64_t)step;
    return true;
}

static bool load_event_counts(SnnLoader *loader) {
    SnnSimulation *simulation = loader->simulation;
    memset(simulation->event_counts, 0, snn_event_count_bytes(simulation));
    bool is_working = true;
    for (size_t index = 0; is_working && snn_is_root(simulation) && index < simulation->model->population_count;
         index++) {
        int32_t event_counter = simulation->model->populations[index].spike;
        is_working = event_counter < 0 ||
                     snn_read_words(loader, spikes_of(simulation, index), &simulation->event_counts[event_counter], 1);
    }
    return is_working && snn_sum_event_counts(simulation);
}

/* What was injected or recorded belongs to the run that is given up. */
static bool forget_run(SnnSimulation *simulation) {
    for (size_t index = 0; index < simulation->model->recording_count; index++)
        simulation->recorders[index].rows.length = simulation->recorders[index].row_count = 0;
    simulation->injections.length = 0;
    return (simulation->stamp_expiry == INT64_MAX || snn_erase_stamps(simulation)) &&
           (simulation->model->rewiring_count == 0 || snn_sort_lists(simulation));
}

static bool load_state(SnnLoader *loader) {
    return load_step(loader) && load_event_counts(loader) && snn_load_synapses(loader) && snn_load_arrays(loader) &&
           snn_load_sums(loader) && snn_plan_steps(loader->simulation);
}

static bool restore_unbuilt(SnnLoader *loader) {
    SnnSimulation *simulation = loader->simulation;
    simulation->is_resuming = true;
    bool is_done = snn_load_settings(loader) && snn_build(simulation) == SNN_OK && snn_check_data(loader) &&
                   snn_check_arrays(loader) && load_state(loader);
    simulation->is_broken = !is_done;
    return is_done;
}

static bool restore_built(SnnLoader *loader) {
    SnnSimulation *simulation = loader->simulation;
    if (!snn_check_data(loader) || !snn_check_arrays(loader) || !snn_load_settings(loader))
        return false;
    simulation->is_broken = !(forget_run(simulation) && load_state(loader));
    return !simulation->is_broken;
}

/* A checkpoint ends with its checksum. */
static uint32_t checksum_of(const SnnBuffer *bytes) {
    uint32_t checksum;
    memcpy(&checksum, bytes->bytes + bytes->length - sizeof checksum, sizeof checksum);
    return checksum;
}

SnnStatus snn_restore(SnnSimulation *simulation, const char *path) {
    SNN_ENTER;
    SnnLoader loader = {.simulation = simulation, .path = path};
    SnnBuffer bytes = {0};
    simulation->ranks.is_failing = false;
    bool is_done = snn_require_unbroken(simulation) && snn_read_checkpoint(&loader, &bytes) &&
                   snn_index_tables(&loader, bytes.bytes, bytes.length) &&
                   snn_require_alike(simulation, checksum_of(&bytes), "the checkpoints that they have read") &&
                   snn_check_settings(&loader) && (simulation->is_built ? restore_built : restore_unbuilt)(&loader) &&
                   snn_adopt_checkpoint(simulation, checksum_of(&bytes));
    snn_buffer_free(&loader.index);
    snn_buffer_free(&bytes);
    return snn_outcome(simulation, snn_agree(simulation, is_done));
}
