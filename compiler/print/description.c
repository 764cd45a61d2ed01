/* Each table is printed a row at a time, with its members in their declared order. */
#include "compiler/print/description.h"

#include "compiler/print/printer.h"
#include "support/map.h"

#include <inttypes.h>

typedef struct {
    Printer printer;
    const Plan *plan;
    Text members; /* of snn_model */
} Describer;

static const char *quoted(const Describer *describer, const char *string) {
    return spell_string(describer->printer.arena, string);
}

static const char *placed(const Describer *describer, SourceSpan span) {
    return quoted(describer, location_of(describer->printer.arena, span));
}

/* Tables may hold millions of numbers, for which printf is slow. */
static void append_number(Text *text, size_t index, uint64_t number) {
    enum { IN_A_LINE = 12 };
    text_append(text, index == 0 ? "" : index % IN_A_LINE == 0 ? ",\n        " : ", ");
    bool is_bits = number > UINT32_MAX;
    char digits[16], *end = digits + sizeof digits, *first = end;
    do {
        *--first = "0123456789abcdef"[is_bits ? number % 16 : number % 10];
        number = is_bits ? number / 16 : number / 10;
    } while (number > 0);
    if (is_bits)
        text_append(text, "0x");
    text_append_bytes(text, first, (size_t)(end - first));
}

static void append_list(Text *text, const uint64_t *values, size_t count) {
    text_append(text, "{");
    for (size_t i = 0; i < count; i++)
        append_number(text, i, values[i]);
    text_append(text, "}");
}

static const char *numbers(const Describer *describer, const char *type, const uint64_t *values, size_t count) {
    if (count == 0)
        return "NULL";
    Text text = {.arena = describer->printer.arena};
    text_format(&text, "(const %s[])", type);
    append_list(&text, values, count);
    return text.bytes;
}

/* C has no empty arrays, so a table without rows is left out. */
static void print_table(Describer *describer, const char *type, const char *name, size_t count,
                        void (*print_row)(Describer *, size_t)) {
    if (count == 0)
        return;
    print_blank_line(&describer->printer);
    print_line(&describer->printer, "static const %s %ss[] = {", type, name);
    describer->printer.depth++;
    for (size_t i = 0; i < count; i++)
        print_row(describer, i);
    describer->printer.depth--;
    print_line(&describer->printer, "};");
    text_format(&describer->members, "    .%ss = %ss,\n    .%s_count = %zu,\n", name, name, name, count);
}

static const char *spell_form(const Describer *describer, const PlannedArray *planned) {
    const Array *array = planned->array;
    if (!array)
        return "{0}";
    Arena *arena = describer->printer.arena;
    size_t count = array->values ? (size_t)array->length : 0;
    uint64_t *bits = ARENA_ARRAY(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        bits[i] = literal_bits(array->type, array->values[i]);
    const SnnSharing *sharing = &array->sharing;
    return arena_format(arena, "{%s, %zu, %" PRId64 ", %s, %u, %s, {%d, %u, %u, %u}}", spell_pool(array->kind),
                        type_bytes(array->type), array->length, numbers(describer, "uint64_t", bits, count),
                        array->count ? array->count->id : 0, quoted(describer, planned->state_name),
                        sharing->distribution, sharing->width, sharing->projection, sharing->remote_access);
}

/* Prints the array's form, unless an earlier array has the same. Gives its number. */
static uint64_t print_form(Describer *describer, Map *numbers_of_forms, const PlannedArray *planned) {
    const Array none = {0}, *array = planned->array ? planned->array : &none;
    const uint64_t key[] = {array->kind,
                            array->type,
                            (uint64_t)array->length,
                            (uintptr_t)array->values,
                            (uintptr_t)array->count,
                            (uintptr_t)planned->state_name,
                            array->sharing.distribution,
                            array->sharing.width,
                            array->sharing.projection,
                            array->sharing.remote_access};
    uint64_t *number = map_get_bytes(numbers_of_forms, key, sizeof key);
    if (!number) {
        number = ARENA_NEW(numbers_of_forms->arena, uint64_t);
        *number = numbers_of_forms->count;
        map_put_bytes(numbers_of_forms, key, sizeof key, number);
        print_line(&describer->printer, "    %s,", spell_form(describer, planned));
    }
    return *number;
}

static void print_arrays(Describer *describer) {
    Printer *printer = &describer->printer;
    size_t count = describer->plan->arrays.count;
    uint64_t *forms = ARENA_ARRAY(printer->arena, uint64_t, count);
    Map numbers_of_forms = {.arena = printer->arena};
    print_blank_line(printer);
    print_line(printer, "static const SnnArrayDescription array_forms[] = {");
    for (size_t id = 0; id < count; id++)
        forms[id] = print_form(describer, &numbers_of_forms, &describer->plan->arrays.items[id]);
    print_line(printer, "};");
    text_append(&printer->text, "\nstatic const uint32_t form_of_array[] = ");
    append_list(&printer->text, forms, count);
    text_append(&printer->text, ";\n");
    text_format(&describer->members,
                "    .array_forms = array_forms,\n    .form_of_array = form_of_array,\n    .array_count = %zu,\n",
                count);
}

static void print_site(Describer *describer, size_t index) {
    const Site *site = &describer->plan->sites.items[index];
    print_line(&describer->printer, "{%s, %s},", placed(describer, site->span), quoted(describer, site->message));
}

static void print_parameter(Describer *describer, size_t index) {
    const Parameter *parameter = describer->plan->model->parameters.items[index];
    const int *exponents = parameter->exponents;
    Type type = parameter->value->type;
    print_line(&describer->printer, "{%s, %s, {%d, %d, %d, %d, %d}, %d, %u, %u, %d, 0x%" PRIx64 ", %u, %u, %d},",
               quoted(describer, parameter->name), quoted(describer, parameter->unit), exponents[0], exponents[1],
               exponents[2], exponents[3], exponents[4], public_type(type), parameter->value->id,
               parameter->is_set ? parameter->is_set->id : 0, parameter->is_required,
               literal_bits(type, parameter->initial), parameter->first_value->id, parameter->was_set->id,
               parameter->decides_connectivity);
}

static void print_file(Describer *describer, size_t index) {
    const Data *data = describer->plan->model->data.items[index];
    print_line(&describer->printer, "{%s, %s, %s, %d},", quoted(describer, data->name), quoted(describer, data->path),
               placed(describer, data->span), data->decides_connectivity);
}

static void print_view(Describer *describer, size_t index) {
    Data *const *files = describer->plan->model->data.items;
    size_t file = 0;
    for (; index >= files[file]->views.count; file++)
        index -= files[file]->views.count;
    const DataView *view = files[file]->views.items[index];
    print_line(&describer->printer, "{%zu, %s, %s, %u, %u},", file, quoted(describer, view->column),
               placed(describer, view->span), view->values->id, view->shape->id);
}

static void print_population(Describer *describer, size_t index) {
    const SnnPopulationDescription *row = &describer->plan->populations.items[index];
    print_line(&describer->printer, "{%u, %u, %u, %u, %d, %u},", row->size, row->first_run, row->first_channel,
               row->channel_count, row->spike, row->injections);
}

static const char *spell_targets(const Describer *describer, const SnnTargetsDescription *row) {
    return !row ? "NULL"
                : arena_format(describer->printer.arena, "&(const SnnTargetsDescription){%u, %u, %d, %d, %u, %s}",
                               row->first, row->end, row->list, row->is_cut, row->range_count,
                               numbers(describer, "uint64_t", row->ranges, 2 * (size_t)row->range_count));
}

static void print_projection(Describer *describer, size_t index) {
    const SnnProjectionDescription *row = &describer->plan->projections.items[index];
    print_line(&describer->printer, "{%u, %u, %u, %u, %u, %u, %u, %d, %d, %d, %d, %u, %u, %u, %s},", row->pre,
               row->post, row->pre_size, row->post_size, row->count, row->inspected, row->pieces, row->is_convolution,
               row->is_rewired, row->has_gaps, row->is_lazy, row->expected, row->distorted_delays,
               row->entries_of_synapse, spell_targets(describer, row->targets));
}

static void print_var(Describer *describer, size_t index) {
    const SnnVarDescription *row = &describer->plan->vars.items[index];
    print_line(&describer->printer, "{%s, %s, %d, %u, %u, %u, %u, %d, %d, %d, %d, %u, %s},",
               quoted(describer, row->name), quoted(describer, row->unit), row->type, row->group, row->array,
               row->residual, row->formula, row->is_param, row->has_equation, row->is_per_instance, row->is_by_synapse,
               row->rank, numbers(describer, "uint64_t", row->shape, row->rank));
}

static void print_channel(Describer *describer, size_t index) {
    const SnnChannelDescription *row = &describer->plan->channels.items[index];
    print_line(&describer->printer, "{%s, %u},", quoted(describer, row->name), row->unit);
}

static void print_sender(Describer *describer, size_t index) {
    const SnnSenderDescription *row = &describer->plan->senders.items[index];
    print_line(&describer->printer, "{%u, %u, %u, %u},", row->channel, row->piece_count, row->magnitudes,
               row->term_count);
}

static void print_coupling(Describer *describer, size_t index) {
    const SnnCouplingDescription *row = &describer->plan->couplings.items[index];
    print_line(&describer->printer, "{%u, %s, %u},", row->population, quoted(describer, row->var), row->strengths);
}

static void print_list(Describer *describer, size_t index) {
    const SnnListDescription *row = &describer->plan->lists.items[index];
    print_line(&describer->printer, "{%u, %s, %u, %u, %u, %u, %u, %u, %u},", row->group, quoted(describer, row->place),
               row->count, row->room, row->unsorted, row->sorted, row->starts, row->origins, row->added);
}

static void print_recording(Describer *describer, size_t index) {
    const SnnRecordingDescription *row = &describer->plan->recordings.items[index];
    print_line(&describer->printer, "{%s, %s, %u, %d, %d, %d, %d, %d, %u, %u, %s, %s, %d, %u, %u, %u, %u, %u, %u},",
               quoted(describer, row->name), quoted(describer, row->unit), row->group, row->kind, row->type,
               row->is_at_end, row->is_per_instance, row->is_exported, row->rank, row->range_count,
               numbers(describer, "uint64_t", row->shape, row->rank),
               numbers(describer, "uint64_t", row->ranges, 2 * (size_t)row->range_count), row->list, row->first_source,
               row->first, row->every, row->last, row->buffer, row->mask);
}

static void print_group_name(Describer *describer, size_t index) {
    print_line(&describer->printer, "%s,", quoted(describer, group_name(describer->plan->model, index)));
}

static void append_column(Text *text, const TableColumn *column, size_t count) {
    const uint64_t *cells = column->cells;
    uint64_t stride = count > 1 ? cells[1] - cells[0] : 0;
    bool is_even = true;
    for (size_t i = 2; is_even && i < count; i++)
        is_even = cells[i] - cells[i - 1] == stride;
    if (is_even) {
        text_format(text, "        {'%c', %" PRIu64 "U, %" PRIu64 "U, NULL},\n", column->kind, cells[0], stride);
        return;
    }
    text_format(text, "        {'%c', 0, 0, (const uint64_t[])", column->kind);
    append_list(text, cells, count);
    text_append(text, "},\n");
}

static void print_merged_group(Describer *describer, const MergedGroup *merged) {
    Text *text = &describer->printer.text;
    size_t count = merged->groups.count;
    uint64_t *groups = ARENA_ARRAY(describer->printer.arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        groups[i] = merged->groups.items[i];
    text_format(text, "    {%zu, %zu, %d, (const uint32_t[])", count, merged->columns.count, merged->task.reach);
    append_list(text, groups, count);
    text_append(text, ", (const SnnColumnDescription[]){\n");
    for (size_t i = 0; i < merged->columns.count; i++)
        append_column(text, &merged->columns.items[i], count);
    text_append(text, "    }},\n");
}

static void print_merged_groups(Describer *describer, const Kernel *kernel) {
    if (kernel->groups.count == 0)
        return;
    print_blank_line(&describer->printer);
    print_line(&describer->printer, "static const SnnMergedDescription %s_groups[] = {", kernel->name);
    for (size_t i = 0; i < kernel->groups.count; i++)
        print_merged_group(describer, kernel->groups.items[i]);
    print_line(&describer->printer, "};");
}

static void print_kernel(Describer *describer, size_t index) {
    const Kernel *kernel = describer->plan->program.kernels.items[index];
    const char *groups =
        kernel->groups.count > 0 ? arena_format(describer->printer.arena, "%s_groups", kernel->name) : "NULL";
    print_line(&describer->printer,
               snn_is_for_library((SnnKernel)index)
                   ? "{\"snn_kernel_%s\", %d, SNN_IN_LIBRARY(%zu), SNN_IN_LIBRARY(%s), %d, {%u, %u}},"
                   : "{\"snn_kernel_%s\", %d, %zu, %s, %d, {%u, %u}},",
               kernel->name, kernel->steps_neurons, kernel->groups.count, groups, kernel->is_ordered_reduction,
               kernel->reduced[0], kernel->reduced[1]);
}

static void print_stage(Describer *describer, size_t index) {
    print_line(&describer->printer, "%u,", describer->plan->stages.items[index]);
}

static void print_update(Describer *describer, size_t index) {
    const SnnUpdateDescription *row = &describer->plan->updates.items[index];
    print_line(&describer->printer, "{%s, %u, %u, %u, {%u, %u}, %d, %d},", quoted(describer, row->name), row->first,
               row->every, row->last, row->stages.first, row->stages.end, row->restarts, row->rewiring);
}

static void print_rewiring(Describer *describer, size_t index) {
    const SnnRewiringDescription *row = &describer->plan->rewirings.items[index];
    print_line(&describer->printer, "{%u, %u, %u, %u, %u, %u, %u, %u, %u, %d},", row->list, row->row_kernel,
               row->birth_kernel, row->removed, row->room, row->wanted_room, row->added_counts, row->added_targets,
               row->first_identity, row->adds);
}

static void print_ordering(Describer *describer, size_t index) {
    const SnnIndexDescription *row = &describer->plan->orderings.items[index];
    print_line(&describer->printer, "{%u, %u, %u},", row->keys, row->entries, row->starts);
}

static void print_saved_array(Describer *describer, size_t index) {
    const SnnSavedDescription *row = &describer->plan->saved_arrays.items[index];
    print_line(&describer->printer, "{\"%s\", %s, %d, '%c', %u, %u},", row->what, quoted(describer, row->subject),
               row->kind, row->cell_kind, row->group, row->array);
}

static void print_tables(Describer *describer) {
    const Plan *plan = describer->plan;
    const Model *model = plan->model;
    size_t view_count = 0;
    for (size_t i = 0; i < model->data.count; i++)
        view_count += model->data.items[i]->views.count;
    print_table(describer, "char *const", "group_name", model->populations.count + model->projections.count,
                print_group_name);
    print_arrays(describer);
    print_table(describer, "SnnSiteDescription", "site", plan->sites.count, print_site);
    print_table(describer, "SnnParameterDescription", "parameter", model->parameters.count, print_parameter);
    print_table(describer, "SnnDataDescription", "file", model->data.count, print_file);
    print_table(describer, "SnnViewDescription", "view", view_count, print_view);
    print_table(describer, "SnnPopulationDescription", "population", plan->populations.count, print_population);
    print_table(describer, "SnnProjectionDescription", "projection", plan->projections.count, print_projection);
    print_table(describer, "SnnVarDescription", "var", plan->vars.count, print_var);
    print_table(describer, "SnnChannelDescription", "channel", plan->channels.count, print_channel);
    print_table(describer, "SnnSenderDescription", "sender", plan->senders.count, print_sender);
    print_table(describer, "SnnCouplingDescription", "coupling", plan->couplings.count, print_coupling);
    print_table(describer, "SnnListDescription", "list", plan->lists.count, print_list);
    print_table(describer, "SnnRecordingDescription", "recording", plan->recordings.count, print_recording);
    print_table(describer, "SnnIndexDescription", "ordering", plan->orderings.count, print_ordering);
    print_table(describer, "SnnUpdateDescription", "update", plan->updates.count, print_update);
    print_table(describer, "SnnRewiringDescription", "rewiring", plan->rewirings.count, print_rewiring);
    print_table(describer, "SnnSavedDescription", "saved_array", plan->saved_arrays.count, print_saved_array);
    print_table(describer, "SnnKernel", "stage", plan->stages.count, print_stage);
    for (size_t i = 0; i < plan->program.kernels.count; i++) {
        print_library_guard(&describer->printer, (SnnKernel)i, "#ifdef SNN_LIBRARY");
        print_merged_groups(describer, plan->program.kernels.items[i]);
        print_library_guard(&describer->printer, (SnnKernel)i, "#endif");
    }
    print_table(describer, "SnnKernelDescription", "kernel", plan->program.kernels.count, print_kernel);
}

static void print_real(Printer *printer, const char *member, double value) {
    print_line(printer, "    .%s = %s,", member, spell_real(printer->arena, TYPE_DOUBLE, value));
}

const char *print_description(Arena *arena, const Plan *plan) {
    Describer describer = {.printer = {.arena = arena, .text.arena = arena, .program = &plan->program},
                           .plan = plan,
                           .members.arena = arena};
    Printer *printer = &describer.printer;
    const Model *model = plan->model;
    print_line(printer, "/* The description of the model %s. Generated by snnc. */", quoted(&describer, model->name));
    print_line(printer, "#include \"runtime/abi/description.h\"");
    print_tables(&describer);
    print_blank_line(printer);
    print_line(printer, "const SnnModelDescription snn_model = {");
    print_line(printer, "    .name = %s,\n    .version = \"" SNNC_VERSION "\",", quoted(&describer, model->name));
    print_line(printer, "    .fingerprint = 0x%" PRIx64 "U,", model->fingerprint);
    print_real(printer, "dt", model->dt);
    print_real(printer, "duration", model->duration);
    print_real(printer, "dt_numerator", plan->dt_numerator);
    print_real(printer, "dt_denominator", plan->dt_denominator);
    print_line(printer, "    .default_seed = %" PRIu64 "U,\n    .is_double = %d,", model->seed,
               model->real == TYPE_DOUBLE);
    print_line(printer, "    .source_count = %u,\n    .recorded_source_count = %u,\n    .event_counter_count = %u,",
               plan->source_count, plan->recorded_source_count, plan->event_counter_count);
    print_line(printer, "    .seed = %u,\n    .longest_delay = %u,\n    .inspection = %u,", plan->seed->id,
               plan->longest_delay->id, plan->inspection->id);
    print_line(printer, "    .hash = %u,\n    .batch = %" PRId64 ",", plan->hash->id, model->batch);
    print_line(printer, "    .lag_complement = %u,\n    .instance_step = %" PRId64 ",\n    .unsplittable = %s,",
               plan->lag_complement->id, plan->instance_step, quoted(&describer, plan->unsplittable));
    print_line(printer, "    .has_static_table = %d,\n    .has_restarts = %d,\n    .has_frequent_updates = %d,",
               plan->has_static_table, plan->has_restarts, plan->has_frequent_updates);
    print_line(printer, "    .step_stages = {%u, %u},\n    .initial_stages = {%u, %u},", plan->step_stages.first,
               plan->step_stages.end, plan->initial_stages.first, plan->initial_stages.end);
    print_line(printer, "%s};", text_string(&describer.members));
    return text_string(&printer->text);
}
