/* Lets the caller list, read and write the vars of groups. */
#include "runtime/core/simulation.h"

#include <string.h>

SnnArrayInfo snn_array(const SnnSimulation *simulation, size_t index) {
    if (index >= simulation->model->var_count)
        return (SnnArrayInfo){0};
    const SnnVarDescription *var = &simulation->model->vars[index];
    return (SnnArrayInfo){var->name, var->unit, var->type, simulation->arrays[var->array].length};
}

SnnStatus snn_find_array(SnnSimulation *simulation, const char *name, size_t *index) {
    for (*index = 0; *index < simulation->model->var_count; ++*index)
        if (strcmp(simulation->model->vars[*index].name, name) == 0)
            return SNN_OK;
    return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, "the model has no var '%s'", name));
}

static bool check_access(SnnSimulation *simulation, size_t index, size_t bytes) {
    if (!snn_require_built(simulation))
        return false;
    SnnArrayInfo array = snn_array(simulation, index);
    if (!array.name)
        return snn_fail(simulation, SNN_ERROR_USAGE, "there is no array %zu", index);
    size_t size = array.length * snn_type_bytes(array.type);
    return bytes == size ||
           snn_fail(simulation, SNN_ERROR_USAGE, "'%s' takes %zu bytes, not %zu", array.name, size, bytes);
}

SnnStatus snn_read_array(SnnSimulation *simulation, size_t index, void *values, size_t bytes) {
    if (!check_access(simulation, index, bytes))
        return simulation->status;
    SnnArrayId array = simulation->model->vars[index].array;
    return snn_outcome(simulation, snn_download_part(simulation, array, 0, simulation->arrays[array].length, values));
}

SnnStatus snn_write_array(SnnSimulation *simulation, size_t index, const void *values, size_t bytes) {
    return snn_outcome(simulation, check_access(simulation, index, bytes) &&
                                       snn_upload(simulation, simulation->model->vars[index].array, values));
}
