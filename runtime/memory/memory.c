/* Places arrays in their pools, and copies them to and from the device. */
#include "runtime/devices/device.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 128 }; /* a GPU's cache line, and two of a CPU's */

size_t snn_type_bytes(SnnType type) { return type == SNN_BOOL ? 1 : type == SNN_FLOAT32 ? 4 : 8; }

bool snn_create_arrays(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    simulation->arrays = snn_allocate(simulation, model->array_count, sizeof(SnnPlacement));
    if (!simulation->arrays)
        return false;
    uint64_t scalar_count = 0;
    for (size_t id = 1; id < model->array_count; id++) {
        simulation->arrays[id].length = snn_form(model, id)->count ? 0 : snn_form(model, id)->length;
        if (snn_form(model, id)->pool == SNN_POOL_SCALARS)
            simulation->arrays[id].offset = scalar_count++ * sizeof(uint64_t);
    }
    simulation->pool_bytes[SNN_POOL_SCALARS] = scalar_count * sizeof(uint64_t);
    simulation->scalars = snn_allocate(simulation, scalar_count, sizeof(uint64_t));
    return simulation->scalars != NULL;
}

uint64_t *snn_scalar(const SnnSimulation *simulation, SnnArrayId scalar) {
    return &simulation->scalars[simulation->arrays[scalar].offset / sizeof(uint64_t)];
}

bool snn_allocate_pool(SnnSimulation *simulation, SnnPool pool, uint64_t bytes) {
    simulation->pool_bytes[pool] = bytes;
    simulation->allocation_count++;
    uint64_t total = 0;
    for (int other = 0; other < SNN_POOL_COUNT; other++)
        total += simulation->pool_bytes[other];
    if (total > simulation->peak_bytes)
        simulation->peak_bytes = total;
    /* A system may promise more than it has, and end the process once that is used. */
    if ((double)total > simulation->capacity)
        return snn_fail_for_device_memory(simulation, (double)total);
    /* A failed check reads cell 0, even of an empty array. */
    return snn_device_allocate(simulation, pool, bytes + ALIGNMENT);
}

bool snn_place_pool(SnnSimulation *simulation, SnnPool pool) {
    const SnnModelDescription *model = simulation->model;
    uint64_t bytes = 0;
    for (SnnArrayId id = 1; id < model->array_count; id++) {
        if (snn_form(model, id)->pool != pool)
            continue;
        /* Kernels count on cell 0 being aligned, even where it is not stored. */
        SnnPlacement *array = &simulation->arrays[id];
        SnnRange stored = snn_stored_cells(simulation, id, array->length);
        *array = (SnnPlacement){array->length, bytes, stored.first / ALIGNMENT * ALIGNMENT, stored.end};
        bytes +=
            ((array->end - array->first) * snn_form(model, id)->cell_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return snn_allocate_pool(simulation, pool, bytes);
}

void *snn_download_pool(SnnSimulation *simulation, SnnPool pool) {
    uint64_t bytes = simulation->pool_bytes[pool];
    void *copy = snn_allocate(simulation, bytes, 1);
    if (copy && bytes > 0 && !snn_device_read(simulation, pool, 0, copy, bytes)) {
        free(copy);
        return NULL;
    }
    return copy;
}

static uint64_t wanted_length(const SnnSimulation *simulation, SnnArrayId id) {
    const SnnArrayDescription *array = snn_form(simulation->model, id);
    uint64_t length = simulation->arrays[id].length;
    /* No device has this much, and sums of such lengths do not wrap. */
    return array->count && (__builtin_mul_overflow(array->length, *snn_scalar(simulation, array->count), &length) ||
                            length >> 44)
               ? UINT64_C(1) << 44
               : length;
}

static bool refill_array(SnnSimulation *simulation, SnnArrayId id, const char *old_cells, SnnPlacement old,
                         const SnnMover *mover) {
    const SnnArrayDescription *array = snn_form(simulation->model, id);
    uint64_t length = simulation->arrays[id].length;
    char *cells = snn_allocate(simulation, length, array->cell_bytes);
    if (cells && mover && mover->count == array->count)
        mover->move(mover->state, id, old_cells, cells);
    else if (cells && old.first < length)
        memcpy(cells + old.first * array->cell_bytes, old_cells,
               ((length < old.end ? length : old.end) - old.first) * array->cell_bytes);
    bool is_done = cells && snn_upload(simulation, id, cells);
    free(cells);
    return is_done;
}

static bool set_lengths(SnnSimulation *simulation, SnnPool pool) {
    bool has_changed = false;
    for (SnnArrayId id = 1; id < simulation->model->array_count; id++) {
        if (snn_form(simulation->model, id)->pool != pool)
            continue;
        has_changed |= simulation->arrays[id].length != wanted_length(simulation, id);
        simulation->arrays[id].length = wanted_length(simulation, id);
    }
    return has_changed;
}

static bool refill_pool(SnnSimulation *simulation, SnnPool pool, const SnnPlacement *old_arrays,
                        const SnnMover *mover) {
    bool has_cells = simulation->pool_bytes[pool] > 0 || mover;
    char *old = snn_download_pool(simulation, pool);
    bool is_working = old && snn_place_pool(simulation, pool);
    for (SnnArrayId id = 1; is_working && has_cells && id < simulation->model->array_count; id++)
        if (snn_form(simulation->model, id)->pool == pool)
            is_working = refill_array(simulation, id, old + old_arrays[id].offset, old_arrays[id], mover);
    free(old);
    return is_working;
}

static SnnPlacement *copy_placements(SnnSimulation *simulation) {
    SnnPlacement *copy = snn_allocate(simulation, simulation->model->array_count, sizeof *copy);
    return copy ? memcpy(copy, simulation->arrays, simulation->model->array_count * sizeof *copy) : NULL;
}

bool snn_resize_pool(SnnSimulation *simulation, SnnPool pool, const SnnMover *mover) {
    SnnPlacement *old_arrays = copy_placements(simulation);
    if (!old_arrays)
        return false;
    bool must_move = set_lengths(simulation, pool) || mover || simulation->pool_bytes[pool] == 0;
    bool is_done = !must_move || refill_pool(simulation, pool, old_arrays, mover);
    free(old_arrays);
    return is_done;
}

bool snn_replace_array(SnnSimulation *simulation, SnnArrayId array, const void *cells, uint64_t length) {
    if (length == simulation->arrays[array].length)
        return snn_upload(simulation, array, cells);
    SnnPlacement *old_arrays = copy_placements(simulation);
    if (!old_arrays)
        return false;
    simulation->arrays[array].length = length;
    bool is_moved = refill_pool(simulation, snn_form(simulation->model, array)->pool, old_arrays, NULL);
    free(old_arrays);
    simulation->is_broken |= !is_moved;
    return is_moved && snn_upload(simulation, array, cells);
}

bool snn_place_sized(SnnSimulation *simulation) { return snn_resize_pool(simulation, SNN_POOL_SIZED, NULL); }

void snn_forget_scratch(SnnSimulation *simulation) {
    for (SnnArrayId id = 1; id < simulation->model->array_count; id++)
        if (snn_form(simulation->model, id)->pool == SNN_POOL_SCRATCH)
            simulation->arrays[id] = (SnnPlacement){0};
}

bool snn_release_scratch(SnnSimulation *simulation) {
    snn_forget_scratch(simulation);
    return snn_place_pool(simulation, SNN_POOL_SCRATCH);
}

static uint64_t offset_of_cell(const SnnSimulation *simulation, SnnArrayId array, uint64_t cell) {
    const SnnPlacement *placement = &simulation->arrays[array];
    return placement->offset + (cell - placement->first) * snn_form(simulation->model, array)->cell_bytes;
}

bool snn_upload_part(SnnSimulation *simulation, SnnArrayId array, uint64_t first, uint64_t count, const void *cells) {
    const SnnArrayDescription *description = snn_form(simulation->model, array);
    return count == 0 || snn_device_write(simulation, description->pool, offset_of_cell(simulation, array, first),
                                          cells, count * description->cell_bytes);
}

bool snn_upload(SnnSimulation *simulation, SnnArrayId array, const void *cells) {
    SnnPlacement stored = simulation->arrays[array];
    return stored.first == stored.end ||
           snn_upload_part(simulation, array, stored.first, stored.end - stored.first,
                           (const char *)cells + stored.first * snn_form(simulation->model, array)->cell_bytes);
}

bool snn_zero_array(SnnSimulation *simulation, SnnArrayId array) {
    void *zeros =
        snn_allocate(simulation, simulation->arrays[array].length, snn_form(simulation->model, array)->cell_bytes);
    bool is_done = zeros && snn_upload(simulation, array, zeros);
    free(zeros);
    return is_done;
}

bool snn_download_part(SnnSimulation *simulation, SnnArrayId array, uint64_t first, uint64_t count, void *cells) {
    const SnnArrayDescription *description = snn_form(simulation->model, array);
    return count == 0 || snn_collect(simulation, description->pool, offset_of_cell(simulation, array, first), cells,
                                     count * description->cell_bytes);
}

void *snn_download(SnnSimulation *simulation, SnnArrayId array) {
    SnnPlacement stored = simulation->arrays[array];
    size_t cell_bytes = snn_form(simulation->model, array)->cell_bytes;
    char *cells = snn_allocate(simulation, stored.length, cell_bytes);
    if (cells && !snn_download_part(simulation, array, stored.first, stored.end - stored.first,
                                    cells + stored.first * cell_bytes)) {
        free(cells);
        return NULL;
    }
    return cells;
}

static bool upload_constant(SnnSimulation *simulation, SnnArrayId array) {
    const SnnArrayDescription *description = snn_form(simulation->model, array);
    char *cells = snn_allocate(simulation, description->length, description->cell_bytes);
    if (!cells)
        return false;
    for (uint64_t index = 0; index < description->length; index++)
        memcpy(cells + index * description->cell_bytes, &description->values[index], description->cell_bytes);
    bool is_done = snn_upload(simulation, array, cells);
    free(cells);
    return is_done;
}

bool snn_place_state(SnnSimulation *simulation) {
    if (!snn_place_pool(simulation, SNN_POOL_STATE))
        return false;
    for (SnnArrayId id = 1; id < simulation->model->array_count; id++)
        if (snn_form(simulation->model, id)->values && !upload_constant(simulation, id))
            return false;
    return true;
}
