/* Gives a simulation its data, from files or from the caller's memory. The model reads it through views: each is a
 * whole array or one column. */
#include "runtime/io/data.h"
#include "runtime/build/changes.h"
#include "runtime/ranks/ranks.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)SNN_DATA_MAX_RANK + (int)SNN_SHAPE_AXES == SNN_SHAPE_LENGTH, "a shape array has room for any rank");

static bool keep_view(SnnSimulation *simulation, size_t index, const SnnDataArray *array, SnnView *views) {
    double *values = snn_allocate(simulation, (uint64_t)array->size, sizeof *values);
    if (!values)
        return false;
    if (array->size > 0)
        memcpy(values, array->values, (size_t)array->size * sizeof *values);
    views[index] = (SnnView){values, {array->size, array->rank}};
    memcpy(views[index].shape + SNN_SHAPE_AXES, array->shape, array->rank * sizeof *array->shape);
    return true;
}

static bool read_file(SnnSimulation *simulation, size_t data, const char *path, SnnView *views) {
    const SnnModelDescription *model = simulation->model;
    const char *name = model->files[data].name;
    char cause[sizeof simulation->message];
    SnnDataFile *file = snn_open_data(path, cause, sizeof cause);
    bool is_working =
        file || snn_fail(simulation, SNN_ERROR_MODEL, "%s: data '%s': %s", model->files[data].place, name, cause);
    for (size_t index = 0; is_working && index < model->view_count; index++) {
        const SnnViewDescription *view = &model->views[index];
        SnnDataArray array = {0};
        if (view->data == data)
            is_working = snn_data_array(file, view->column, &array, cause, sizeof cause)
                             ? keep_view(simulation, index, &array, views)
                             : snn_fail(simulation, SNN_ERROR_MODEL, "%s: data '%s': %s", view->place, name, cause);
        if (is_working && array.warning)
            snn_warn(simulation, "%s: data '%s': %s", view->place, name, array.warning);
    }
    snn_close_data(file);
    return is_working;
}

static bool is_same_name(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static bool copy_column(SnnSimulation *simulation, size_t index, const SnnData *columns, size_t count, SnnView *views) {
    const SnnViewDescription *view = &simulation->model->views[index];
    const char *name = simulation->model->files[view->data].name;
    size_t at = 0;
    while (at < count && !is_same_name(columns[at].column, view->column))
        at++;
    if (at == count && view->column)
        return snn_fail(simulation, SNN_ERROR_USAGE, "%s: data '%s' was given no column '%s'", view->place, name,
                        view->column);
    if (at == count)
        return snn_fail(simulation, SNN_ERROR_USAGE, "%s: data '%s' is read as one array, but was given only columns",
                        view->place, name);
    if (columns[at].rank > SNN_DATA_MAX_RANK)
        return snn_fail(simulation, SNN_ERROR_USAGE, "data '%s' has over %d axes", name, SNN_DATA_MAX_RANK);
    SnnDataArray array = {.rank = (int)columns[at].rank, .size = 1, .values = columns[at].values};
    for (int axis = 0; axis < array.rank; axis++) {
        array.shape[axis] = (int64_t)columns[at].shape[axis];
        if (array.shape[axis] < 0 || __builtin_mul_overflow(array.size, array.shape[axis], &array.size))
            return snn_fail(simulation, SNN_ERROR_USAGE, "the shape of data '%s' is too large", name);
    }
    return keep_view(simulation, index, &array, views);
}

void snn_free_views(const SnnSimulation *simulation, SnnView *views) {
    for (size_t index = 0; views && index < simulation->model->view_count; index++)
        free(views[index].values);
    free(views);
}

/* ---- At start-up ---- */

bool snn_load_data(SnnSimulation *simulation) {
    const SnnModelDescription *model = simulation->model;
    SnnView *views = simulation->views;
    for (size_t data = 0; data < model->file_count; data++) {
        SnnDataChoice *choice = &simulation->data[data];
        if (choice->is_in_memory)
            continue;
        SnnBuffer own = {0};
        if (!choice->path && snn_locate_data(simulation, data, &own))
            choice->path = own.bytes;
        if (!choice->path || !read_file(simulation, data, choice->path, views))
            return false;
    }
    for (size_t index = 0; index < model->view_count; index++) {
        simulation->arrays[model->views[index].values].length = (uint64_t)views[index].shape[SNN_SHAPE_SIZE];
        simulation->arrays[model->views[index].shape].length = SNN_SHAPE_LENGTH;
    }
    bool is_working = snn_check_settings_alike(simulation) && snn_place_pool(simulation, SNN_POOL_DATA);
    for (size_t index = 0; is_working && index < model->view_count; index++)
        is_working = snn_upload(simulation, model->views[index].values, views[index].values) &&
                     snn_upload(simulation, model->views[index].shape, views[index].shape);
    snn_free_views(simulation, views);
    simulation->views = NULL;
    return is_working;
}

/* Until the build, what was given last for some data counts. */
static void hold_views(SnnSimulation *simulation, size_t data, SnnView *views) {
    for (size_t index = 0; index < simulation->model->view_count; index++) {
        if (simulation->model->views[index].data != data)
            continue;
        SnnView earlier = simulation->views[index];
        simulation->views[index] = views[index];
        views[index] = earlier;
    }
}

/* ---- Later ---- */

static bool change_views(SnnSimulation *simulation, const SnnView *views) {
    SnnChange change;
    bool is_made = snn_begin_change(simulation, &change);
    for (size_t index = 0; is_made && index < simulation->model->view_count; index++) {
        const SnnViewDescription *view = &simulation->model->views[index];
        if (views[index].values)
            is_made = snn_change_array(&change, view->values, views[index].values,
                                       (uint64_t)views[index].shape[SNN_SHAPE_SIZE]) &&
                      snn_change_array(&change, view->shape, views[index].shape, SNN_SHAPE_LENGTH);
    }
    return snn_end_change(&change, is_made);
}

/* Gives room for new views, or NULL if the data cannot be set. */
static SnnView *open_data(SnnSimulation *simulation, const char *name, size_t *data) {
    const SnnModelDescription *model = simulation->model;
    if (!snn_require_unbroken(simulation) || !SNN_FIND(simulation, "data", name, model->files, model->file_count, data))
        return NULL;
    if (simulation->is_built && model->files[*data].decides_connectivity) {
        snn_fail(simulation, SNN_ERROR_USAGE,
                 "data '%s' decides connectivity, so it must be set before the simulation is built", name);
        return NULL;
    }
    return snn_allocate(simulation, model->view_count, sizeof(SnnView));
}

SnnStatus snn_set_data_file(SnnSimulation *simulation, const char *name, const char *path) {
    SNN_ENTER;
    size_t data;
    SnnView *views = open_data(simulation, name, &data);
    char *copy = strdup(path);
    bool is_done = views && (copy || snn_fail_for_memory(simulation));
    if (is_done && simulation->is_built)
        is_done = read_file(simulation, data, path, views) && change_views(simulation, views);
    else if (is_done)
        hold_views(simulation, data, views);
    free(is_done ? simulation->data[data].path : copy);
    if (is_done)
        simulation->data[data] = (SnnDataChoice){.path = copy};
    snn_free_views(simulation, views);
    return snn_outcome(simulation, is_done);
}

SnnStatus snn_set_data(SnnSimulation *simulation, const char *name, const SnnData *columns, size_t count) {
    SNN_ENTER;
    size_t data;
    SnnView *views = open_data(simulation, name, &data);
    bool is_working = views != NULL;
    for (size_t index = 0; is_working && index < simulation->model->view_count; index++)
        is_working =
            simulation->model->views[index].data != data || copy_column(simulation, index, columns, count, views);
    if (is_working && simulation->is_built)
        is_working = change_views(simulation, views);
    else if (is_working)
        hold_views(simulation, data, views);
    if (is_working)
        simulation->data[data].is_in_memory = true;
    snn_free_views(simulation, views);
    return snn_outcome(simulation, is_working);
}
