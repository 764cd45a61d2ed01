/* Writes and loads the parts of a checkpoint, in their order. */
#include "runtime/checkpoint/parts.h"

#include <string.h>

static const SnnTableName run_step = {"run", "step"};

static SnnTableName spikes_of(const SnnDevice *device, size_t population) {
    return (SnnTableName){"spikes", device->model->group_names[population]};
}

/* ---- Saving ---- */

static bool save_event_counts(SnnSaver *saver) {
    bool is_working = true;
    for (size_t index = 0; is_working && index < saver->stepper->model->population_count; index++) {
        int32_t event_counter = saver->stepper->model->populations[index].spike;
        uint64_t spikes = event_counter < 0 ? 0 : snn_count_events(saver->stepper->monitor, (uint32_t)event_counter);
        is_working = event_counter < 0 ||
                     snn_write_table(saver, spikes_of(saver->stepper->device, index), snn_row_of_words(&spikes, 1));
    }
    return is_working;
}

bool snn_write_checkpoint(SnnSaver *saver) {
    uint64_t step = (uint64_t)saver->stepper->device->step;
    return snn_write_opening(saver) && snn_save_settings(saver) &&
           snn_write_table(saver, run_step, snn_row_of_words(&step, 1)) && save_event_counts(saver) &&
           snn_save_synapses(saver) && snn_save_arrays(saver) && snn_save_sums(saver) && snn_write_ending(saver);
}

/* ---- Restoring ---- */

static bool load_step(SnnLoader *loader) {
    uint64_t step;
    if (!snn_read_words(loader, run_step, &step, 1))
        return false;
    if (step > INT64_MAX / 2)
        return snn_refuse_table(loader, run_step);
    loader->stepper->device->step = loader->history->resumed_step = (int64_t)step;
    return true;
}

static bool load_event_counts(SnnLoader *loader) {
    SnnStepper *stepper = loader->stepper;
    memset(stepper->monitor->event_counts, 0, snn_event_count_bytes(stepper->device));
    bool is_working = true;
    for (size_t index = 0; is_working && snn_is_root(stepper->device) && index < stepper->model->population_count;
         index++) {
        int32_t event_counter = stepper->model->populations[index].spike;
        is_working = event_counter < 0 || snn_read_words(loader, spikes_of(stepper->device, index),
                                                         &stepper->monitor->event_counts[event_counter], 1);
    }
    return is_working && snn_sum_event_counts(stepper->monitor);
}

/* What was injected or recorded belongs to the run that is given up. */
static bool forget_run(SnnStepper *stepper) {
    for (size_t index = 0; index < stepper->model->recording_count; index++)
        stepper->monitor->recorders[index].rows.length = stepper->monitor->recorders[index].row_count = 0;
    stepper->device->injections.length = 0;
    return (stepper->stamp_expiry == INT64_MAX || snn_erase_stamps(stepper)) &&
           (stepper->model->rewiring_count == 0 || snn_sort_lists(stepper->network));
}

bool snn_load_state(SnnLoader *loader) {
    return (!loader->is_built || forget_run(loader->stepper)) && load_step(loader) && load_event_counts(loader) &&
           snn_load_synapses(loader) && snn_load_arrays(loader) && snn_load_sums(loader) &&
           snn_plan_steps(loader->stepper);
}
