/* Turns the failures and prints that a kernel left in its chunk into text. */
#include "runtime/core/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t item_of(uint64_t place) { return place >> SNN_SITE_BITS & ((UINT64_C(1) << SNN_ITEM_BITS) - 1); }
static uint32_t site_of(uint64_t place) { return (uint32_t)place & ((1U << SNN_SITE_BITS) - 1); }

static bool append_value(SnnBuffer *text, const SnnPrinted *value) {
    double real =
        value->kind == SNN_PRINTED_FLOAT ? snn_f32_from_bits((uint32_t)value->bits) : snn_f64_from_bits(value->bits);
    if (value->kind == SNN_PRINTED_BOOL)
        return snn_buffer_format(text, "%s", value->bits ? "true" : "false");
    if (value->kind == SNN_PRINTED_INT)
        return snn_buffer_format(text, "%" PRId64, (int64_t)value->bits);
    if (value->kind == SNN_PRINTED_NOTHING)
        return snn_buffer_format(text, "?");
    if (isnan(real))
        return snn_buffer_format(text, "NaN");
    return snn_buffer_format(text, "%.*g", value->kind == SNN_PRINTED_FLOAT ? 7 : 15, real);
}

/* Returns how many of the values the message took, or -1 without memory. */
static long append_message(SnnBuffer *text, const char *message, const SnnPrinted *values, size_t count) {
    const SnnPrinted missing = {.kind = SNN_PRINTED_NOTHING};
    size_t used = 0;
    for (bool has_room = snn_buffer_format(text, "%s", ""); has_room; message++) {
        if (*message == '\0')
            return (long)used;
        if (strncmp(message, "{}", 2) == 0)
            has_room = append_value(text, used < count ? &values[used++] : &missing);
        else
            has_room = snn_buffer_format(text, "%c", *message);
        message += message[0] == '{' && (message[1] == '}' || message[1] == '{');
    }
    return -1;
}

/* ---- Failures ---- */

static bool append_element(const SnnSimulation *simulation, SnnBuffer *text, SnnKernel kernel, uint64_t item) {
    const SnnModelDescription *model = simulation->model;
    uint64_t element;
    uint32_t group = snn_locate_item(simulation, kernel, item, &element);
    const char *name = model->group_names[group];
    if (group >= model->population_count)
        return snn_buffer_format(text, "projection '%s'", name);
    if (!model->kernels[kernel].steps_neurons && kernel != SNN_KERNEL_INITIALISE && kernel != SNN_KERNEL_SAMPLE)
        return snn_buffer_format(text, "population '%s'", name);
    uint64_t size = model->populations[group].size / model->batch;
    return snn_buffer_format(text, "neuron %" PRIu64 " of '%s'", element % size, name) &&
           (model->batch == 1 || snn_buffer_format(text, ", instance %" PRIu64, element / size));
}

static bool is_step_stage(const SnnModelDescription *model, SnnKernel kernel) {
    for (uint32_t stage = model->step_stages.first; stage < model->step_stages.end; stage++)
        if (model->stages[stage] == kernel)
            return true;
    return false;
}

static bool append_whereabouts(SnnSimulation *simulation, SnnBuffer *text, const SnnChunkOrder *order, uint64_t place) {
    bool is_stage = order->kind != SNN_CHUNK_KERNEL;
    SnnKernel kernel = is_stage ? snn_locate_stage(simulation, item_of(place)) : order->kernel;
    bool is_step = is_step_stage(simulation->model, kernel);
    double time = snn_time_of(simulation, order->first_step + snn_moment_of(place) + !is_step);
    return snn_buffer_format(text, " (in ") && append_element(simulation, text, kernel, item_of(place)) &&
           (!is_stage || snn_buffer_format(text, ", %s %.15g ms", is_step ? "in the step from" : "at", time)) &&
           snn_buffer_format(text, ")");
}

static bool fail_at(SnnSimulation *simulation, const SnnChunkOrder *order, uint64_t place) {
    SnnDetail detail;
    uint64_t offset = order->side * simulation->chunk_bytes + offsetof(SnnChunk, details);
    if (!snn_device_read(simulation, SNN_POOL_CHUNKS, offset + snn_detail_index(place) * sizeof detail, &detail,
                         sizeof detail))
        return false;
    const SnnSiteDescription *site = &simulation->model->sites[site_of(place)];
    SnnPrinted value = {.kind = SNN_PRINTED_DOUBLE, .bits = snn_bits_f64(detail.value)};
    SnnBuffer text = {0};
    if (append_message(&text, site->message, &value, detail.place == place) >= 0 &&
        append_whereabouts(simulation, &text, order, place))
        snn_fail(simulation, SNN_ERROR_MODEL, "%s: %s", site->place, text.bytes);
    else
        snn_fail_for_memory(simulation);
    snn_buffer_free(&text);
    return false;
}

/* ---- Prints ---- */

static int compare_printed(const void *left, const void *right) {
    const SnnPrinted *a = left, *b = right;
    if (a->place >> SNN_SITE_BITS != b->place >> SNN_SITE_BITS)
        return a->place < b->place ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool print_lines(SnnSimulation *simulation, const SnnPrinted *values, size_t count, uint64_t fault) {
    SnnBuffer text = {0};
    long used = 0;
    /* Other elements may have run on past a failure, and how far depends on the backend. */
    for (size_t index = 0; index < count && values[index].place >> SNN_SITE_BITS <= fault >> SNN_SITE_BITS;
         index += used > 0 ? used : 1) {
        text.length = 0;
        const char *message = simulation->model->sites[site_of(values[index].place)].message;
        used = append_message(&text, message, values + index, count - index);
        if (used < 0)
            break;
        simulation->callbacks.print(simulation->callbacks.context, text.bytes);
    }
    snn_buffer_free(&text);
    return used >= 0 || snn_fail_for_memory(simulation);
}

static bool pass_on_prints(SnnSimulation *simulation, const SnnChunkOrder *order, const SnnChunkHeader *header) {
    size_t count = header->printed_count;
    if (count == 0 || !simulation->callbacks.print)
        return true;
    if (count > SNN_MOST_PRINTED) {
        snn_warn(simulation, "the model printed more than %d values at once near %.15g ms; some are left out",
                 SNN_MOST_PRINTED, snn_time_of(simulation, order->first_step));
        count = SNN_MOST_PRINTED;
    }
    SnnPrinted *values = snn_allocate(simulation, count, sizeof *values);
    uint64_t offset = order->side * simulation->chunk_bytes + offsetof(SnnChunk, printed);
    bool is_done = values && snn_device_read(simulation, SNN_POOL_CHUNKS, offset, values, count * sizeof *values);
    if (is_done) {
        qsort(values, count, sizeof *values, compare_printed);
        is_done = print_lines(simulation, values, count, ~header->fault);
    }
    free(values);
    return is_done;
}

bool snn_read_reports(SnnSimulation *simulation, SnnChunkOrder *order, const SnnChunkHeader *header) {
    if (header->fault)
        order->steps = snn_moment_of(~header->fault);
    return pass_on_prints(simulation, order, header) && (!header->fault || fail_at(simulation, order, ~header->fault));
}
