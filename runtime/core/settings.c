/* What a caller may choose before a simulation is built: the seed, the device, top-level params and data files. */
#include "runtime/core/simulation.h"
#include "runtime/data/data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024 };

bool snn_require_unbuilt(SnnSimulation *simulation, const char *what) {
    return (!simulation->is_built && !simulation->is_broken) ||
           snn_fail(simulation, SNN_ERROR_USAGE, "%s must be set before the simulation is built", what);
}

SnnStatus snn_set_seed(SnnSimulation *simulation, uint64_t seed) {
    if (!snn_require_unbuilt(simulation, "the seed"))
        return simulation->status;
    *snn_scalar(simulation, simulation->model->seed) = seed;
    return SNN_OK;
}

SnnStatus snn_set_threads(SnnSimulation *simulation, int threads) {
    if (!snn_require_unbuilt(simulation, "the number of threads"))
        return simulation->status;
    if (threads < 1 || threads > MOST_THREADS)
        return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE,
                                                "the number of threads must be from 1 to %d", MOST_THREADS));
    simulation->threads = threads;
    return SNN_OK;
}

SnnStatus snn_set_device(SnnSimulation *simulation, int device) {
    if (!snn_require_unbuilt(simulation, "the device"))
        return simulation->status;
    if (device < 0)
        return snn_outcome(simulation, snn_fail(simulation, SNN_ERROR_USAGE, "devices are numbered from 0"));
    simulation->device_index = device;
    return SNN_OK;
}

/* Searches descriptions that begin with their name. If none has this one, the message lists those that there are. */
static bool find_name(SnnSimulation *simulation, const char *kind, const char *name, const void *descriptions,
                      size_t count, size_t size, size_t *index) {
    char known[sizeof simulation->message / 2] = "none";
    size_t length = 0;
    for (*index = 0; *index < count; ++*index) {
        const char *candidate = *(const char *const *)((const char *)descriptions + *index * size);
        if (strcmp(candidate, name) == 0)
            return true;
        if (length < sizeof known)
            length += snprintf(known + length, sizeof known - length, "%s%s", length ? ", " : "", candidate);
    }
    return snn_fail(simulation, SNN_ERROR_USAGE, "the model has no %s '%s'; it has %s", kind, name, known);
}

/* ---- Params ---- */

static bool parse_number(SnnSimulation *simulation, const SnnParameterDescription *parameter, const char *text,
                         uint64_t *bits) {
    SnnQuantity quantity;
    char cause[256];
    if (!snn_parse_quantity(text, &quantity, cause, sizeof cause))
        return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s': %s", parameter->name, cause);
    bool fits_any = !quantity.has_unit && (quantity.value == 0 || isinf(quantity.value));
    if (!fits_any && memcmp(quantity.exponents, parameter->exponents, sizeof quantity.exponents) != 0) {
        if (!*parameter->unit)
            return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s' has no unit, but '%s' has", parameter->name, text);
        return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s' needs a unit such as %s, but was given '%s'",
                        parameter->name, parameter->unit, text);
    }
    if (parameter->type != SNN_INT64)
        *bits = snn_bits_f64(quantity.value);
    else if (quantity.is_integer)
        *bits = (uint64_t)quantity.integer;
    else if (quantity.value == floor(quantity.value) && fabs(quantity.value) <= 0x1p53)
        *bits = (uint64_t)(int64_t)quantity.value;
    else
        return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s' is an int, but was given '%s'", parameter->name, text);
    return true;
}

static bool parse_bool(SnnSimulation *simulation, const char *name, const char *text, uint64_t *bits) {
    if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s' is true or false, but was given '%s'", name, text);
    *bits = strcmp(text, "true") == 0;
    return true;
}

SnnStatus snn_set_parameter(SnnSimulation *simulation, const char *name, const char *value) {
    const SnnModelDescription *model = simulation->model;
    size_t index;
    if (!snn_require_unbuilt(simulation, "a param") ||
        !find_name(simulation, "top-level param", name, model->parameters, model->parameter_count,
                   sizeof *model->parameters, &index))
        return simulation->status;
    const SnnParameterDescription *parameter = &model->parameters[index];
    uint64_t *bits = snn_scalar(simulation, parameter->value);
    if (!(parameter->type == SNN_BOOL ? parse_bool(simulation, name, value, bits)
                                      : parse_number(simulation, parameter, value, bits)))
        return simulation->status;
    *snn_scalar(simulation, parameter->is_set) = true;
    return SNN_OK;
}

bool snn_check_parameters(SnnSimulation *simulation) {
    for (size_t index = 0; index < simulation->model->parameter_count; index++) {
        const SnnParameterDescription *parameter = &simulation->model->parameters[index];
        if (*snn_scalar(simulation, parameter->is_set))
            continue;
        if (parameter->is_required)
            return snn_fail(simulation, SNN_ERROR_USAGE, "param '%s' has no default, so it must be set",
                            parameter->name);
        *snn_scalar(simulation, parameter->value) = parameter->initial;
    }
    return true;
}

/* ---- Data ---- */

SnnStatus snn_set_data_file(SnnSimulation *simulation, const char *name, const char *path) {
    const SnnModelDescription *model = simulation->model;
    size_t index;
    if (!snn_require_unbuilt(simulation, "data") ||
        !find_name(simulation, "data", name, model->files, model->file_count, sizeof *model->files, &index))
        return simulation->status;
    free(simulation->data_paths[index]);
    simulation->data_paths[index] = strdup(path);
    return snn_outcome(simulation, simulation->data_paths[index] || snn_fail_for_memory(simulation));
}

static bool open_files(SnnSimulation *simulation, SnnDataFile **files) {
    char cause[sizeof simulation->message];
    for (size_t index = 0; index < simulation->model->file_count; index++) {
        const SnnDataDescription *data = &simulation->model->files[index];
        const char *path = simulation->data_paths[index] ? simulation->data_paths[index] : data->path;
        files[index] = snn_open_data(path, cause, sizeof cause);
        if (!files[index])
            return snn_fail(simulation, SNN_ERROR_MODEL, "%s: data '%s': %s", data->place, data->name, cause);
    }
    return true;
}

static bool read_views(SnnSimulation *simulation, SnnDataFile **files, SnnDataArray *arrays) {
    const SnnModelDescription *model = simulation->model;
    char cause[sizeof simulation->message];
    for (size_t index = 0; index < model->view_count; index++) {
        const SnnViewDescription *view = &model->views[index];
        if (!snn_data_array(files[view->data], view->column, &arrays[index], cause, sizeof cause))
            return snn_fail(simulation, SNN_ERROR_MODEL, "%s: data '%s': %s", view->place,
                            model->files[view->data].name, cause);
        simulation->arrays[view->values].length = (uint64_t)arrays[index].size;
        simulation->arrays[view->shape].length = SNN_SHAPE_AXES + SNN_DATA_MAX_RANK;
    }
    return true;
}

static bool upload_views(SnnSimulation *simulation, const SnnDataArray *arrays) {
    for (size_t index = 0; index < simulation->model->view_count; index++) {
        const SnnViewDescription *view = &simulation->model->views[index];
        const SnnDataArray *array = &arrays[index];
        int64_t shape[SNN_SHAPE_AXES + SNN_DATA_MAX_RANK] = {array->size, array->rank};
        memcpy(shape + SNN_SHAPE_AXES, array->shape, array->rank * sizeof *shape);
        if (!snn_upload(simulation, view->values, array->values) || !snn_upload(simulation, view->shape, shape))
            return false;
    }
    return true;
}

bool snn_load_data(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    SnnDataFile **files = snn_allocate(simulation, model->file_count, sizeof(SnnDataFile *));
    SnnDataArray *arrays = snn_allocate(simulation, model->view_count, sizeof *arrays);
    bool is_done = files && arrays && open_files(simulation, files) && read_views(simulation, files, arrays) &&
                   snn_place_pool(simulation, SNN_POOL_DATA) && upload_views(simulation, arrays);
    for (size_t index = 0; files && index < model->file_count; index++)
        snn_close_data(files[index]);
    free(files);
    free(arrays);
    return is_done;
}
