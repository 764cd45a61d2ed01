/* The launched schedule, and the kernels that take no steps: a thread for each item. runtime/simt/launched.h has the
 * rest. */
#include "backend_simt/simt_printer.h"

static const char *spell_primitive(Printer *printer, const Expression *primitive) {
    if (primitive->kind == EXPRESSION_RANDOM)
        return spell_random(printer, primitive);
    return arena_format(printer->arena, "snn_arrival(context, seat, slot, %d, %s)", primitive->arrival.channel,
                        primitive->arrival.is_taken ? "true" : "false");
}

static void print_primitive(Printer *printer, const Statement *primitive) {
    if (primitive->kind == STATEMENT_FAULT) {
        print_fault(printer, primitive, NULL);
        return;
    }
    open_brace(printer, "if (%s)", spell(printer, primitive->operands[EMIT_CONDITION]));
    print_line(printer, "snn_emit%s(context, moment, slot, %s);",
               ((SimtPrinter *)printer)->kernel == SNN_KERNEL_START ? "_at_start" : "",
               spell_event(printer, primitive));
    close_brace(printer);
}

static void print_round(Printer *printer) {
    print_line(printer, "const SnnRound round = snn_open_round(context);");
    print_line(printer, "const SnnSeat seat = snn_find_seat(context, %s, element);",
               spell(printer, printer->merged->task.first_run));
    open_brace(printer, "SNN_FOR_MOMENTS(context, round)");
    print_line(printer, "const int64_t running_step = round.first_step + moment;");
    print_step(printer);
    close_brace(printer);
}

static void print_function(Printer *printer, SnnKernel kernel, size_t index) {
    begin_merged_group(printer, printer->program->kernels[kernel].items[index]);
    open_group_function(printer, kernel_name(kernel), index, "");
    open_brace(printer, "if (offset >= row[0])");
    print_line(printer, "return;");
    close_brace(printer);
    print_line(printer, "const uint32_t element = (uint32_t)offset;");
    print_fields(printer);
    print_owned_loads(printer, "element");
    if (takes_steps(kernel))
        print_round(printer);
    else
        print_block(printer, printer->merged->task.body);
    print_owned_stores(printer, "element");
    close_brace(printer);
}

void print_launched_kernel(SimtPrinter *simt, SnnKernel kernel) {
    Printer *printer = &simt->printer;
    simt->kernel = kernel;
    printer->spell_primitive = spell_primitive;
    printer->print_primitive = print_primitive;
    printer->place = takes_steps(kernel) ? "snn_place(moment, item)" : "snn_place(0, item)";
    for (size_t i = 0; i < printer->program->kernels[kernel].count; i++)
        print_function(printer, kernel, i);
    print_blank_line(printer);
    open_brace(printer, "SNN_ENTRY(snn_%s)", kernel_name(kernel));
    print_dispatch(printer, kernel, kernel_name(kernel), "");
    close_brace(printer);
}
