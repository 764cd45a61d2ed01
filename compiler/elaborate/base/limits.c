#include "compiler/elaborate/base/limits.h"

#include "compiler/elaborate/base/report.h"

enum { MAX_WORK = 10 * 1000 * 1000, MAX_NESTING = 10000, MAX_ERRORS = 10000 };

void exhaust(const Context *context, SourceSpan span, const char *message) {
    if (!context->elaborator->is_exhausted)
        report_error(context->elaborator->diagnostics, locate(context, span), "%s", message);
    context->elaborator->is_exhausted = true;
}

bool spend_work(const Context *context, SourceSpan span, int64_t amount) {
    context->elaborator->work += amount;
    if (context->elaborator->work > MAX_WORK)
        exhaust(context, span, "the model is too large once its loops are unrolled and its functions inlined");
    if (context->elaborator->diagnostics->error_count > MAX_ERRORS)
        context->elaborator->is_exhausted = true;
    return !context->elaborator->is_exhausted;
}

bool enter_nesting(const Context *context, SourceSpan span) {
    if (context->elaborator->depth >= MAX_NESTING)
        exhaust(context, span, "names and functions depend on each other too deeply here");
    if (!spend_work(context, span, 1))
        return false;
    context->elaborator->depth++;
    return true;
}

void leave_nesting(const Context *context) { context->elaborator->depth--; }
