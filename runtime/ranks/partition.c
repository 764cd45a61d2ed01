/* Decides which neurons or instances a rank has. */
#include "runtime/kernel/random.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>
#include <string.h>

void snn_get_ranks(uint32_t *rank, uint32_t *count) {
    *rank = snn_world().rank;
    *count = snn_world().count;
}

int snn_highest_of_ranks(int number) { return snn_highest_number(number); }

SnnStatus snn_set_split(SnnSimulation *simulation, const char *name) {
    static const char *const names[] = {[SNN_SPLIT_NEURONS] = "neurons", [SNN_SPLIT_BATCH] = "batch"};
    for (SnnSplit split = SNN_SPLIT_NEURONS; split <= SNN_SPLIT_BATCH; split++) {
        if (strcmp(name, names[split]) == 0) {
            simulation->ranks.wanted_split = split;
            return snn_outcome(simulation, snn_require_unbuilt(simulation, "the split"));
        }
    }
    return snn_outcome(
        simulation, snn_fail(simulation, SNN_ERROR_USAGE, "a model is split by neurons or batch, not by '%s'", name));
}

/* count * part / parts, which could overflow. It is rounded up, so that the first rank has the first element. */
static uint64_t scale(uint64_t count, uint64_t part, uint64_t parts) {
    return count / parts * part + (count % parts * part + parts - 1) / parts;
}

SnnRange snn_local_range(const SnnSimulation *simulation, uint64_t count) {
    const SnnRanks *ranks = &simulation->ranks;
    return snn_has_ranks(simulation)
               ? (SnnRange){scale(count, ranks->first_part, ranks->parts), scale(count, ranks->end_part, ranks->parts)}
               : (SnnRange){0, count};
}

/* Rewiring moves whole arrays. */
SnnRange snn_stored_cells(const SnnSimulation *simulation, SnnArrayId array, uint64_t length) {
    SnnSharing sharing = snn_form(simulation->model, array)->sharing;
    if (sharing.distribution != SNN_BY_RANGE || sharing.remote_access || simulation->model->rewiring_count > 0)
        return (SnnRange){0, length};
    SnnRange local = snn_local_range(simulation, length / sharing.width);
    return (SnnRange){local.first * sharing.width, local.end * sharing.width};
}

int snn_choose_device(const SnnSimulation *simulation, int count) {
    return simulation->has_device_index || count == 0 ? simulation->device_index
                                                      : (int)(simulation->ranks.world.local_rank % (uint32_t)count);
}

/* ---- At start-up ---- */

static bool check_split(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    SnnSplit wanted = simulation->ranks.wanted_split;
    if (wanted == SNN_SPLIT_BATCH && model->batch == 1)
        return snn_fail(simulation, SNN_ERROR_USAGE, "a model with one instance cannot be split by batch");
    if (wanted == SNN_SPLIT_NEURONS && model->batch > 1)
        return snn_fail(simulation, SNN_ERROR_USAGE, "a model with a batch cannot be split by neurons, only by batch");
    if (model->unsplittable)
        return snn_fail(simulation, SNN_ERROR_MODEL, "%s cannot be split among ranks; run the model as one process",
                        model->unsplittable);
    uint32_t most = model->batch / model->instance_step;
    if (model->batch == 1 || simulation->ranks.world.count <= most)
        return true;
    if (model->rewiring_count > 0)
        return snn_fail(simulation, SNN_ERROR_MODEL,
                        "a model with rewiring cannot be split among more ranks than its batch has parts, which is %u",
                        most);
    snn_warn(simulation, "only %u of the ranks can have a part of this batch", most);
    return true;
}

static uint64_t count_targets_below(const SnnTargetsDescription *targets, uint64_t id) {
    uint64_t count = 0;
    for (const uint64_t *range = targets->ranges; range < targets->ranges + 2 * (size_t)targets->range_count;
         range += 2)
        count += id <= range[0] ? 0 : (id < range[1] ? id : range[1]) - range[0];
    return count;
}

static void find_targets(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    for (size_t index = 0; index < model->projection_count; index++) {
        const SnnTargetsDescription *targets = model->projections[index].targets;
        if (!targets)
            continue;
        SnnRange local = snn_local_range(simulation, model->populations[model->projections[index].post].size);
        *snn_scalar(simulation, targets->first) = count_targets_below(targets, local.first);
        *snn_scalar(simulation, targets->end) = count_targets_below(targets, local.end);
    }
}

bool snn_split(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    SnnRanks *ranks = &simulation->ranks;
    SnnLayout *layout = &simulation->layout;
    ranks->first_part = ranks->world.rank;
    ranks->end_part = ranks->world.rank + 1;
    ranks->parts = ranks->world.count;
    layout->end_instance = model->batch;
    if (model->batch > 1) {
        SnnRange local = snn_local_range(simulation, model->batch / model->instance_step);
        ranks->first_part = layout->first_instance = (uint32_t)local.first * model->instance_step;
        ranks->end_part = layout->end_instance = (uint32_t)local.end * model->instance_step;
        ranks->parts = model->batch;
    }
    layout->rank = ranks->world.rank;
    layout->ranks = ranks->world.count;
    layout->logged_uses = SNN_EVENT_RECORDED | (snn_has_ranks(simulation) ? SNN_EVENT_DELIVERED : 0);
    find_targets(simulation);
    return !snn_has_ranks(simulation) ||
           (snn_require_alike(simulation, model->fingerprint, "their models") && check_split(simulation));
}

static uint64_t hash_words(uint64_t hash, const void *words, uint64_t count) {
    for (uint64_t index = 0, word; index < count; index++) {
        memcpy(&word, (const char *)words + index * sizeof word, sizeof word);
        hash = snn_key(hash, word);
    }
    return hash;
}

/* Machines that do not share their files might read different data. */
bool snn_check_settings_alike(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    if (!snn_has_ranks(simulation))
        return true;
    uint64_t settings = *snn_scalar(simulation, model->seed), data = 0;
    for (size_t index = 0; index < model->parameter_count; index++)
        settings = hash_words(settings, snn_scalar(simulation, model->parameters[index].value), 1);
    for (const SnnView *view = simulation->views; view < simulation->views + model->view_count; view++) {
        data = hash_words(data, view->shape, SNN_SHAPE_AXES + (uint64_t)view->shape[SNN_SHAPE_RANK]);
        data = hash_words(data, view->values, (uint64_t)view->shape[SNN_SHAPE_SIZE]);
    }
    return snn_require_alike(simulation, settings, "their seeds or params") &&
           snn_require_alike(simulation, data, "the data that they have read");
}

static void free_buffers(SnnBuffer *buffers, size_t count) {
    for (size_t index = 0; buffers && index < count; index++)
        snn_buffer_free(&buffers[index]);
    free(buffers);
}

void snn_free_ranks(SnnSimulation *simulation) {
    SnnRanks *ranks = &simulation->ranks;
    SnnBuffer *buffers[] = {&ranks->send_buffer, &ranks->receive_buffer, &ranks->headers,
                            &ranks->rings,       &ranks->scratch,        &ranks->remote_events};
    for (size_t index = 0; index < sizeof buffers / sizeof(SnnBuffer *); index++)
        snn_buffer_free(buffers[index]);
    free_buffers(ranks->synapse_runs, simulation->model->projection_count);
    free_buffers(ranks->visited, simulation->model->kernel_count);
    free(ranks->starts);
    free(ranks->remote_event_counts);
}
