/* Fills in the group tables of kernels, and runs those kernels that take no steps. */
#include "runtime/devices/device.h"
#include "runtime/ranks/ranks.h"

uint32_t snn_group_count(const SnnSimulation *simulation, SnnKernel kernel) {
    const SnnKernelDescription *description = &simulation->model->kernels[kernel];
    uint32_t count = 0;
    for (size_t index = 0; index < description->merged_count; index++)
        count += description->merged[index].group_count;
    return count;
}

static uint64_t *table_of(const SnnSimulation *simulation, SnnKernel kernel) {
    return simulation->tables + simulation->table_starts[kernel] / sizeof(uint64_t);
}

uint64_t snn_first_item(const SnnSimulation *simulation, SnnKernel kernel) { return table_of(simulation, kernel)[0]; }

uint64_t snn_item_count(const SnnSimulation *simulation, SnnKernel kernel) {
    return table_of(simulation, kernel)[snn_group_count(simulation, kernel)] - snn_first_item(simulation, kernel);
}

uint64_t snn_first_group_size(const SnnSimulation *simulation, SnnKernel kernel) {
    return table_of(simulation, kernel)[snn_group_count(simulation, kernel) + 1];
}

/* With ranks, each table has a twin. */
bool snn_place_tables(SnnSimulation *simulation) {
    simulation->table_starts = snn_allocate(simulation, simulation->model->kernel_count + 1, sizeof(uint64_t));
    if (!simulation->table_starts)
        return false;
    uint64_t length = 0;
    for (SnnKernel kernel = 0; kernel < simulation->model->kernel_count; kernel++) {
        const SnnKernelDescription *description = &simulation->model->kernels[kernel];
        length += snn_group_count(simulation, kernel) + 1;
        for (size_t index = 0; index < description->merged_count; index++)
            length += (uint64_t)description->merged[index].group_count * description->merged[index].column_count;
        simulation->table_starts[kernel + 1] = length * sizeof(uint64_t);
    }
    simulation->layout.own_ranges = length;
    length *= snn_has_ranks(simulation) ? 2 : 1;
    simulation->tables = snn_allocate(simulation, length, sizeof(uint64_t));
    return simulation->tables && snn_allocate_pool(simulation, SNN_POOL_TABLES, length * sizeof(uint64_t));
}

/* An offset is that of cell 0, and wraps around if this rank stores only later ones. */
static uint64_t resolve_cell(const SnnSimulation *simulation, const SnnColumnDescription *column, uint32_t group) {
    uint64_t cell = snn_column_cell(column, group);
    switch (column->kind) {
    case SNN_COLUMN_CONSTANT: break;
    case SNN_COLUMN_OFFSET:
        return simulation->arrays[cell].offset -
               simulation->arrays[cell].first * snn_form(simulation->model, (SnnArrayId)cell)->cell_bytes;
    case SNN_COLUMN_SCALAR: return *snn_scalar(simulation, (SnnArrayId)cell);
    }
    return cell;
}

static bool write_table(SnnSimulation *simulation, SnnKernel kernel, uint64_t shift) {
    const uint64_t *starts = simulation->table_starts;
    return snn_device_write(simulation, SNN_POOL_TABLES, starts[kernel] + shift * sizeof(uint64_t),
                            table_of(simulation, kernel) + shift, starts[kernel + 1] - starts[kernel]);
}

/* Brings the kernel's table up to date with the arrays and scalars. */
static bool load_table(SnnSimulation *simulation, SnnKernel kernel) {
    const SnnKernelDescription *description = &simulation->model->kernels[kernel];
    uint64_t *start = table_of(simulation, kernel), *row = start + snn_group_count(simulation, kernel) + 1;
    uint64_t block = simulation->block_size;
    for (size_t index = 0; index < description->merged_count; index++) {
        const SnnMergedDescription *merged = &description->merged[index];
        size_t columns = merged->column_count;
        for (uint32_t group = 0; group < merged->group_count; group++, start++, row += columns) {
            for (size_t column = 0; column < columns; column++)
                row[column] = resolve_cell(simulation, &merged->columns[column], group);
            if (row[0] > UINT32_MAX)
                return snn_fail(simulation, SNN_ERROR_MODEL,
                                "'%s' is too large: a kernel needs over 2^32 threads for it",
                                simulation->model->group_names[merged->groups[group]]);
            SnnRange own =
                merged->reach == SNN_REACH_RANGE ? snn_local_range(simulation, row[0]) : (SnnRange){0, row[0]};
            if (snn_has_ranks(simulation)) {
                start[simulation->layout.own_ranges] = own.first;
                row[simulation->layout.own_ranges] = own.end;
            }
            start[1] = start[0] + (own.end - own.first + block - 1) / block * block;
        }
    }
    if (*start >> SNN_ITEM_BITS != 0)
        return snn_fail(simulation, SNN_ERROR_MODEL, "the network is too large: its groups have over 2^%d elements",
                        SNN_ITEM_BITS);
    return write_table(simulation, kernel, 0) &&
           (!snn_has_ranks(simulation) || write_table(simulation, kernel, simulation->layout.own_ranges));
}

bool snn_load_stages(SnnSimulation *simulation) {
    uint64_t item = 0;
    for (size_t stage = 0; stage < simulation->model->stage_count; stage++) {
        SnnKernel kernel = simulation->model->stages[stage];
        table_of(simulation, kernel)[0] = item;
        if (!load_table(simulation, kernel))
            return false;
        item += snn_item_count(simulation, kernel);
    }
    return snn_prepare_communication(simulation);
}

bool snn_is_step_stage(const SnnModelDescription *model, SnnKernel kernel) {
    for (uint32_t stage = model->step_stages.first; stage < model->step_stages.end; stage++)
        if (model->stages[stage] == kernel)
            return true;
    return false;
}

uint32_t snn_locate_stage(const SnnSimulation *simulation, uint64_t item) {
    uint32_t stage = (uint32_t)simulation->model->stage_count - 1;
    while (stage > 0 && snn_first_item(simulation, simulation->model->stages[stage]) > item)
        stage--;
    return stage;
}

SnnItem snn_locate_item(const SnnSimulation *simulation, SnnKernel kernel, uint64_t item) {
    const uint64_t *starts = table_of(simulation, kernel);
    uint32_t row = snn_find_group(starts, snn_group_count(simulation, kernel), item), index = row;
    uint64_t first = snn_has_ranks(simulation) ? starts[simulation->layout.own_ranges + row] : 0;
    const SnnMergedDescription *merged = simulation->model->kernels[kernel].merged;
    for (; index >= merged->group_count; merged++)
        index -= merged->group_count;
    return (SnnItem){merged->groups[index], row, first + item - starts[row], merged->reach};
}

bool snn_run_kernel(SnnSimulation *simulation, SnnKernel kernel) {
    if (simulation->model->kernels[kernel].merged_count == 0)
        return true;
    uint64_t scalar_bytes = simulation->pool_bytes[SNN_POOL_SCALARS];
    SnnChunkOrder order = {.kind = SNN_CHUNK_KERNEL, .kernel = kernel, .first_step = simulation->step};
    SnnChunkHeader header = {.first_step = simulation->step};
    bool has_run = snn_fetch_for_kernel(simulation, kernel) && load_table(simulation, kernel) &&
                   snn_device_write(simulation, SNN_POOL_SCALARS, 0, simulation->scalars, scalar_bytes) &&
                   snn_device_write(simulation, SNN_POOL_CHUNKS, 0, &header, sizeof header) &&
                   snn_device_run(simulation, kernel) &&
                   snn_device_read(simulation, SNN_POOL_SCALARS, 0, simulation->scalars, scalar_bytes) &&
                   snn_device_read(simulation, SNN_POOL_CHUNKS, 0, &header, sizeof header);
    /* The caller may recover from a fault, which must then not stop the next chunk. */
    return has_run &&
           (!header.fault || snn_device_write(simulation, SNN_POOL_CHUNKS, 0, &(SnnChunkHeader){0}, sizeof header)) &&
           snn_read_reports(simulation, &order, &header);
}
