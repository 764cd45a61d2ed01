/* What a caller may choose: the seed, the device, its knobs, the split among ranks and top-level params. */
#include "runtime/api/simulation.h"

#include <string.h>

enum { MOST_THREADS = 1024 };

SnnStatus snn_set_seed(SnnSimulation *simulation, uint64_t seed) {
    if (!snn_require_unbuilt(simulation, "the seed"))
        return simulation->device.status;
    *snn_scalar(&simulation->device, simulation->model->seed) = seed;
    simulation->has_seed = true;
    return SNN_OK;
}

SnnStatus snn_set_threads(SnnSimulation *simulation, int threads) {
    if (!snn_require_unbuilt(simulation, "the number of threads"))
        return simulation->device.status;
    if (threads < 1 || threads > MOST_THREADS)
        return SNN_MISUSE(simulation, "the number of threads must be from 1 to %d", MOST_THREADS);
    simulation->device.threads = threads;
    return SNN_OK;
}

SnnStatus snn_set_device(SnnSimulation *simulation, int device) {
    if (!snn_require_unbuilt(simulation, "the device"))
        return simulation->device.status;
    if (device < 0)
        return SNN_MISUSE(simulation, "devices are numbered from 0");
    simulation->device.device_index = device;
    simulation->device.has_device_index = true;
    return SNN_OK;
}

static const char *const knob_names[SNN_KNOB_TOTAL] = {"tiles", "block_size", "lanes", "run_length"};

SnnStatus snn_set_schedule(SnnSimulation *simulation, const char *name) {
    if (!snn_require_unbuilt(simulation, "the schedule"))
        return simulation->device.status;
    SnnSchedule schedule = SNN_SCHEDULE_ANY + 1;
    while (strcmp(name, snn_schedule_names[schedule]) != 0)
        if (++schedule == SNN_SCHEDULE_TOTAL)
            return SNN_MISUSE(simulation, "there is no schedule '%s'; there are resident and launched", name);
    simulation->device.wanted_schedule = schedule;
    return SNN_OK;
}

SnnStatus snn_set_knob(SnnSimulation *simulation, const char *name, uint32_t value) {
    if (!snn_require_unbuilt(simulation, "a knob"))
        return simulation->device.status;
    for (SnnKnob knob = 0; knob < SNN_KNOB_TOTAL; knob++) {
        if (strcmp(name, knob_names[knob]) == 0) {
            simulation->device.wanted_knobs[knob] = value;
            return SNN_OK;
        }
    }
    return SNN_MISUSE(simulation, "there is no knob '%s'", name);
}

SnnKnobInfo snn_describe_knob(const SnnSimulation *simulation, size_t index) {
    SnnKnobInfo info = simulation->device.knobs[index];
    info.name = knob_names[index];
    return info;
}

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
    return SNN_MISUSE(simulation, "a model is split by neurons or batch, not by '%s'", name);
}

/* ---- Params ---- */

static bool parse_number(SnnSimulation *simulation, const SnnParameterDescription *parameter, const char *text,
                         uint64_t *bits) {
    SnnDevice *device = &simulation->device;
    SnnQuantity quantity;
    char cause[256];
    if (!snn_parse_quantity(text, &quantity, cause, sizeof cause))
        return snn_fail(device, SNN_ERROR_USAGE, "param '%s': %s", parameter->name, cause);
    bool fits_any = !quantity.has_unit && (quantity.value == 0 || isinf(quantity.value));
    if (!fits_any && memcmp(quantity.exponents, parameter->exponents, sizeof quantity.exponents) != 0) {
        if (!*parameter->unit)
            return snn_fail(device, SNN_ERROR_USAGE, "param '%s' has no unit, but '%s' has", parameter->name, text);
        return snn_fail(device, SNN_ERROR_USAGE, "param '%s' needs a unit such as %s, but was given '%s'",
                        parameter->name, parameter->unit, text);
    }
    if (parameter->type != SNN_INT64)
        *bits = snn_bits_f64(quantity.value);
    else if (quantity.is_integer)
        *bits = (uint64_t)quantity.integer;
    else if (quantity.value == floor(quantity.value) && fabs(quantity.value) <= 0x1p53)
        *bits = (uint64_t)(int64_t)quantity.value;
    else
        return snn_fail(device, SNN_ERROR_USAGE, "param '%s' is an int, but was given '%s'", parameter->name, text);
    return true;
}

static bool parse_bool(SnnSimulation *simulation, const char *name, const char *text, uint64_t *bits) {
    if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return snn_fail(&simulation->device, SNN_ERROR_USAGE, "param '%s' is true or false, but was given '%s'", name,
                        text);
    *bits = strcmp(text, "true") == 0;
    return true;
}

static bool convert_number(SnnSimulation *simulation, const SnnParameterDescription *parameter, double number,
                           uint64_t *bits) {
    bool is_whole = number == floor(number) && fabs(number) <= 0x1p53;
    const char *wanted = parameter->type == SNN_FLOAT64 ? (isnan(number) ? "a number" : NULL)
                         : parameter->type == SNN_INT64 ? (is_whole ? NULL : "an int")
                                                        : (number == 0 || number == 1 ? NULL : "true or false");
    if (wanted)
        return snn_fail(&simulation->device, SNN_ERROR_USAGE, "param '%s' is %s, but was given %.17g", parameter->name,
                        wanted, number);
    *bits = parameter->type == SNN_FLOAT64 ? snn_bits_f64(number) : (uint64_t)(int64_t)number;
    return true;
}

/* Reads settings into their params, or without `stores` only checks them. */
static bool read_settings(SnnSimulation *simulation, const SnnSetting *settings, size_t count, bool stores) {
    const SnnModelDescription *model = simulation->model;
    for (const SnnSetting *setting = settings; count-- > 0; setting++) {
        size_t index;
        if (!SNN_FIND(simulation, "top-level param", setting->name, model->parameters, model->parameter_count, &index))
            return false;
        const SnnParameterDescription *parameter = &model->parameters[index];
        uint64_t bits = 0;
        if (!(!setting->text                ? convert_number(simulation, parameter, setting->number, &bits)
              : parameter->type == SNN_BOOL ? parse_bool(simulation, parameter->name, setting->text, &bits)
                                            : parse_number(simulation, parameter, setting->text, &bits)))
            return false;
        if (stores) {
            *snn_scalar(&simulation->device, parameter->value) = bits;
            *snn_scalar(&simulation->device, parameter->is_set) = true;
        }
    }
    return true;
}

/* Connectivity stays as it was made, so nothing else may follow a param that it was made from. */
static bool check_connectivity(SnnSimulation *simulation, SnnChange *change, const SnnSetting *settings, size_t count) {
    const SnnModelDescription *model = simulation->model;
    for (const SnnSetting *setting = settings; count-- > 0; setting++) {
        size_t index;
        if (SNN_FIND(simulation, "top-level param", setting->name, model->parameters, model->parameter_count, &index) &&
            model->parameters[index].decides_connectivity &&
            !(read_settings(simulation, setting, 1, true) && snn_require_no_effect(change, setting->name)))
            return false;
    }
    return true;
}

SnnStatus snn_set_parameters(SnnSimulation *simulation, const SnnSetting *settings, size_t count) {
    SNN_ENTER;
    if (!snn_require_unbroken(simulation) || !read_settings(simulation, settings, count, false))
        return simulation->device.status;
    if (!simulation->is_built)
        return snn_outcome(simulation, read_settings(simulation, settings, count, true));
    SnnChange change;
    bool is_made = snn_begin_change(&simulation->stepper, &change) &&
                   check_connectivity(simulation, &change, settings, count) &&
                   read_settings(simulation, settings, count, true);
    return snn_outcome(simulation, snn_end_change(&change, is_made));
}

SnnStatus snn_set_parameter(SnnSimulation *simulation, const char *name, const char *value) {
    return snn_set_parameters(simulation, &(SnnSetting){.name = name, .text = value}, 1);
}

bool snn_check_parameters(SnnSimulation *simulation) {
    SnnDevice *device = &simulation->device;
    for (size_t index = 0; index < simulation->model->parameter_count; index++) {
        const SnnParameterDescription *parameter = &simulation->model->parameters[index];
        uint64_t *value = snn_scalar(device, parameter->value), is_set = *snn_scalar(device, parameter->is_set);
        if (!is_set && parameter->is_required)
            return snn_fail(device, SNN_ERROR_USAGE, "param '%s' has no default, so it must be set", parameter->name);
        *value = is_set ? *value : parameter->initial;
        *snn_scalar(device, parameter->first_value) = *value;
        *snn_scalar(device, parameter->was_set) = is_set;
    }
    return true;
}
