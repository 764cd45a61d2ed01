/* What the host does for a kernel: it fetches the cells of other ranks that the kernel reads, passes on what that has
 * added to theirs, and relays the totals of a reduction. */
#include "runtime/ranks/ranks.h"

#include <stdlib.h>

/* ---- Visits to the cells of other ranks ---- */

static size_t count_arrays(const SnnBuffer *arrays) { return arrays->length / sizeof(SnnArrayId); }
static SnnArrayId array_at(const SnnBuffer *arrays, size_t index) { return ((const SnnArrayId *)arrays->bytes)[index]; }

static bool add_once(SnnBuffer *arrays, SnnArrayId array) {
    for (size_t index = 0; index < count_arrays(arrays); index++)
        if (array_at(arrays, index) == array)
            return true;
    return snn_buffer_append(arrays, &array, sizeof array);
}

/* A task that is shared out stays within its instance or at its neuron, unless it reads by index. Histories come with
 * the exchange. */
static bool add_visits(const SnnModelDescription *model, const SnnMergedDescription *merged, uint32_t remote_access,
                       SnnBuffer *visited) {
    if (merged->reach == SNN_REACH_RANGE)
        remote_access = model->batch > 1 ? 0 : remote_access & ~(uint32_t)SNN_ADDED_TO;
    bool has_room = true;
    for (size_t index = 0; index < merged->column_count; index++) {
        const SnnColumnDescription *column = &merged->columns[index];
        for (uint32_t group = 0; has_room && column->kind == SNN_COLUMN_OFFSET && group < merged->group_count;
             group++) {
            SnnArrayId array = (SnnArrayId)snn_column_cell(column, group);
            SnnSharing sharing = snn_form(model, array)->sharing;
            if (sharing.remote_access & remote_access &
                (sharing.distribution == SNN_BY_RANGE_OF_ROWS ? SNN_ADDED_TO : ~0U))
                has_room = add_once(visited, array);
        }
    }
    return has_room;
}

bool snn_plan_visits(SnnRanks *ranks) {
    const SnnModelDescription *model = ranks->model;
    if (!snn_has_ranks(ranks->device))
        return true;
    SnnBuffer *visited = ranks->visited = snn_allocate(ranks->device, model->kernel_count, sizeof *visited);
    for (SnnKernel kernel = 0; visited && kernel < model->kernel_count; kernel++) {
        const SnnKernelDescription *description = &model->kernels[kernel];
        uint32_t remote_access = snn_is_step_stage(model, kernel) ? ~(uint32_t)SNN_READ_BETWEEN_STEPS : ~0U;
        for (size_t index = 0; !description->steps_neurons && index < description->merged_count; index++)
            if (!add_visits(model, &description->merged[index], remote_access, &visited[kernel]))
                return snn_fail_for_memory(ranks->device);
    }
    return visited != NULL;
}

static SnnErrand errand_for(const SnnDevice *device, SnnArrayId array) {
    return snn_form(device->model, array)->sharing.remote_access == SNN_ADDED_TO ? SNN_ERRAND_PASS_SUMS
                                                                                 : SNN_ERRAND_FETCH;
}

bool snn_has_errand(const SnnRanks *ranks, SnnKernel kernel, SnnErrand errand) {
    if (!snn_has_ranks(ranks->device))
        return false;
    if (errand == SNN_ERRAND_TAKE_TOTALS || errand == SNN_ERRAND_HAND_ON_TOTALS)
        return ranks->model->kernels[kernel].is_ordered_reduction;
    const SnnBuffer *visited = &ranks->visited[kernel];
    for (size_t index = 0; index < count_arrays(visited); index++)
        if (errand_for(ranks->device, array_at(visited, index)) == errand)
            return true;
    return false;
}

static bool settle_visits(SnnRanks *ranks, SnnKernel kernel, SnnErrand errand) {
    const SnnBuffer *visited = &ranks->visited[kernel];
    bool is_working = true;
    for (size_t index = 0; is_working && index < count_arrays(visited); index++)
        if (errand_for(ranks->device, array_at(visited, index)) == errand)
            is_working =
                (errand == SNN_ERRAND_FETCH ? snn_fetch_array : snn_pass_sums)(ranks, array_at(visited, index));
    return is_working;
}

bool snn_fetch_for_kernel(SnnRanks *ranks, SnnKernel kernel) {
    return !snn_has_ranks(ranks->device) || settle_visits(ranks, kernel, SNN_ERRAND_FETCH);
}

/* ---- Relays ---- */

static uint64_t total_bytes(const SnnDevice *device, SnnKernel kernel) {
    return 2 * sizeof(uint64_t) * snn_first_group_size(device, kernel);
}

/* A rank before this one that has failed sends no totals, and waits at a collective. */
static bool take_totals(SnnRanks *ranks, SnnKernel kernel) {
    SnnDevice *device = ranks->device;
    uint64_t size = total_bytes(device, kernel);
    void *totals = snn_allocate(device, size, 1);
    bool is_working = totals && snn_allgather(ranks), follow = true;
    ranks->owes_totals = is_working && ranks->world.rank + 1 < ranks->world.count;
    if (is_working && !snn_is_root(device)) {
        snn_receive_bytes(ranks->world.rank - 1, &follow, sizeof follow);
        snn_receive_bytes(ranks->world.rank - 1, totals, follow ? size : 0);
        is_working =
            follow ? size == 0 || snn_device_write(device, SNN_POOL_REMOTE, 0, totals, size) : snn_allgather(ranks);
    }
    free(totals);
    return is_working;
}

static bool send_totals(SnnRanks *ranks, SnnKernel kernel) {
    uint64_t size = total_bytes(ranks->device, kernel);
    void *totals = snn_allocate(ranks->device, size, 1);
    bool is_read = totals && (size == 0 || snn_device_read(ranks->device, SNN_POOL_REMOTE, 0, totals, size));
    if (is_read) {
        snn_announce_totals(ranks, true);
        snn_send_bytes(ranks->world.rank + 1, totals, size);
    }
    free(totals);
    return is_read;
}

static bool broadcast_result(SnnRanks *ranks, SnnArrayId array) {
    uint32_t last = ranks->world.count - 1;
    uint64_t length = ranks->device->arrays[array].length;
    if (ranks->world.rank == last) {
        void *cells = snn_extend_send_buffer(ranks, length * snn_form(ranks->model, array)->cell_bytes);
        return cells && snn_download_part(ranks->device, array, 0, length, cells) && snn_allgather(ranks);
    }
    return snn_allgather(ranks) && snn_upload(ranks->device, array, snn_message_from(ranks, last).at);
}

static bool hand_on_totals(SnnRanks *ranks, SnnKernel kernel) {
    const SnnArrayId *results = ranks->model->kernels[kernel].reduced;
    bool is_working = !ranks->owes_totals || send_totals(ranks, kernel);
    for (int index = 0; is_working && index < SNN_MOST_REDUCED && results[index]; index++)
        is_working = broadcast_result(ranks, results[index]);
    return is_working;
}

/* ---- Errands ---- */

bool snn_prepare_communication(SnnDevice *device) {
    const SnnModelDescription *model = device->model;
    if (!snn_has_ranks(device))
        return true;
    uint64_t bytes =
        model->has_static_table ? (uint64_t)model->source_count * device->epoch_steps * sizeof(uint32_t) : 0;
    for (SnnKernel kernel = 0; kernel < model->kernel_count; kernel++)
        if (model->kernels[kernel].is_ordered_reduction && total_bytes(device, kernel) > bytes)
            bytes = total_bytes(device, kernel);
    return snn_allocate_pool(device, SNN_POOL_REMOTE, bytes);
}

bool snn_communicate(SnnRanks *ranks, const SnnChunkOrder *order, SnnOp op) {
    switch (op.errand) {
    case SNN_ERRAND_NONE: break;
    case SNN_ERRAND_EXCHANGE: return snn_exchange(ranks, order, op);
    case SNN_ERRAND_FETCH:
    case SNN_ERRAND_PASS_SUMS: return settle_visits(ranks, op.kernel, op.errand);
    case SNN_ERRAND_TAKE_TOTALS: return take_totals(ranks, op.kernel);
    case SNN_ERRAND_HAND_ON_TOTALS: return hand_on_totals(ranks, op.kernel);
    }
    return true;
}
