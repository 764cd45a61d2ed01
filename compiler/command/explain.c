/* The report of `snnc explain`. */
#include "compiler/command/explain.h"

#include "compiler/support/text.h"
#include "runtime/simt/launch.h"

#include <inttypes.h>

enum { MOST_LISTED = 64 }; /* groups of one merged group */

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

static const char *amount_of_memory(Arena *arena, double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    return arena_format(arena, "%.3g %s", bytes, units[unit]);
}

static void introduce(Text *text, const char *noun, size_t count, const Kernel *kernel) {
    text_format(text, "\n%zu %s%s in %zu merged group%s\n", count, noun, plural(count), kernel->count,
                plural(kernel->count));
}

static void count_unlisted(Text *text, const MergedGroup *merged) {
    if (merged->groups.count > MOST_LISTED)
        text_format(text, "    and %zu more\n", merged->groups.count - MOST_LISTED);
}

/* ---- Populations ---- */

static void explain_step(Text *text, const Plan *plan, const MergedGroup *merged) {
    const IntegratorList *integrators = &plan->integrators[merged->groups.items[0]];
    for (size_t i = 0; i < integrators->count; i++)
        text_format(text, "    %s' is integrated by %s\n", integrators->items[i].member->name,
                    method_name(integrators->items[i].method));
    size_t bytes = 0;
    for (size_t i = 0; i < merged->fields.count; i++)
        bytes += merged->fields.items[i].is_owned ? type_bytes(merged->fields.items[i].array->type) : 0;
    text_format(text, "    a step reads %zu bytes of each neuron, and %zu values of each group\n", bytes,
                merged->columns.count);
}

static void explain_populations(Text *text, const Plan *plan) {
    const Kernel *kernel = &plan->program.kernels[SNN_KERNEL_ADVANCE];
    introduce(text, "population", plan->model->populations.count, kernel);
    int64_t thread = 0;
    for (size_t i = 0; i < kernel->count; i++) {
        const MergedGroup *merged = kernel->items[i];
        text_format(text, "  merged group %zu\n", i + 1);
        explain_step(text, plan, merged);
        for (size_t k = 0; k < merged->groups.count; k++) {
            const Population *population = plan->model->populations.items[merged->groups.items[k]];
            int64_t end = thread + (population->size + SNN_BLOCK_SIZE - 1) / SNN_BLOCK_SIZE * SNN_BLOCK_SIZE;
            if (k < MOST_LISTED)
                text_format(text, "    %-24s %10" PRId64 " neurons, threads %" PRId64 "..%" PRId64 "\n",
                            population->name, population->size, thread, end);
            thread = end;
        }
        count_unlisted(text, merged);
    }
}

/* ---- Projections ---- */

static const char *rule_name(RuleKind kind) {
    static const char *const names[] = {"all", "one_to_one", "probability", "indegree", "outdegree", "total", "list"};
    return names[kind];
}

/* Negative where that depends on params, data or the neuron. */
static double expected_synapses(const Projection *projection) {
    double pre = (double)projection->pre.size, post = (double)projection->post.size;
    const Expression *amount = projection->rule.amount;
    double value = !amount || amount->kind != EXPRESSION_LITERAL ? -1
                   : is_real(amount->type)                       ? amount->literal.real
                                                                 : (double)amount->literal.integer;
    switch (projection->rule.kind) {
    case RULE_ALL: return pre * post;
    case RULE_ONE_TO_ONE: return pre;
    case RULE_PROBABILITY: return value * pre * post;
    case RULE_INDEGREE: return value * post;
    case RULE_OUTDEGREE: return value * pre;
    case RULE_ROW:
    case RULE_COLUMN:
    case RULE_CONVOLUTION:
    case RULE_TOTAL:
    case RULE_LIST: break;
    }
    return value;
}

static void explain_projections(Text *text, const Plan *plan) {
    const Model *model = plan->model;
    const Kernel *kernel = &plan->program.kernels[SNN_KERNEL_FILL];
    introduce(text, "projection", model->projections.count, kernel);
    for (size_t i = 0; i < kernel->count; i++) {
        const MergedGroup *merged = kernel->items[i];
        text_format(text, "  merged group %zu\n    storage: sparse, in the table that all share; delivered early\n",
                    i + 1);
        for (size_t k = 0; k < merged->groups.count && k < MOST_LISTED; k++) {
            const Projection *projection = model->projections.items[merged->groups.items[k] - model->populations.count];
            double synapses = expected_synapses(projection);
            text_format(text, "    %-24s %-12s", projection->name, rule_name(projection->rule.kind));
            text_format(text, synapses < 0 ? "counted at start-up\n" : "%12.0f synapses\n", synapses);
        }
        count_unlisted(text, merged);
    }
}

/* ---- Memory ---- */

static void explain_memory(Text *text, const Plan *plan) {
    const Model *model = plan->model;
    double state = 0, synapses = 0, cells = 0;
    for (size_t i = 1; i < plan->arrays.count; i++)
        state += (double)plan->arrays.items[i].array->length * (double)type_bytes(plan->arrays.items[i].array->type);
    bool is_complete = true;
    for (size_t i = 0; i < model->projections.count; i++) {
        double expected = expected_synapses(model->projections.items[i]);
        is_complete &= expected >= 0;
        synapses += expected < 0 ? 0 : expected;
    }
    for (size_t i = 0; i < plan->populations.count; i++)
        cells += (double)plan->populations.items[i].size * plan->populations.items[i].channel_count;
    size_t entry_bytes = 2 * type_bytes(model->real);
    text_format(text, "\nmemory\n  state     %s\n", amount_of_memory(text->arena, state));
    text_format(text, "  synapses  %s %s, at %zu bytes for each delivery\n", is_complete ? "about" : "at least",
                amount_of_memory(text->arena, synapses * (double)entry_bytes), entry_bytes);
    text_format(text, "  rings     %s for each step of the longest delay, where sums fit 32 bits\n",
                amount_of_memory(text->arena, 4 * cells));
}

const char *explain_plan(Arena *arena, const Plan *plan) {
    const Model *model = plan->model;
    Text text = {.arena = arena};
    text_format(&text, "model %s: dt %g ms, duration %g ms, %s\n", model->name, model->dt, model->duration,
                model->real == TYPE_DOUBLE ? "double" : "float");
    explain_populations(&text, plan);
    explain_projections(&text, plan);
    explain_memory(&text, plan);
    return text.bytes;
}
