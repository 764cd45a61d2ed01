/* The choices that affect a simulation's speed and none of its bits. */
#include "runtime/api/simulation.h"

#include <string.h>

static const char *const knob_names[SNN_KNOB_TOTAL] = {"tiles", "block_size", "lanes", "run_length"};

SnnStatus snn_set_schedule(SnnSimulation *simulation, const char *name) {
    if (!snn_require_unbuilt(simulation, "the schedule"))
        return simulation->status;
    bool is_resident = strcmp(name, "resident") == 0;
    if (!is_resident && strcmp(name, "launched") != 0)
        return SNN_MISUSE(simulation, "there is no schedule '%s'; there are resident and launched", name);
    simulation->wanted_schedule = is_resident ? SNN_SCHEDULE_RESIDENT : SNN_SCHEDULE_LAUNCHED;
    return SNN_OK;
}

SnnStatus snn_set_knob(SnnSimulation *simulation, const char *name, uint32_t value) {
    if (!snn_require_unbuilt(simulation, "a knob"))
        return simulation->status;
    for (SnnKnob knob = 0; knob < SNN_KNOB_TOTAL; knob++) {
        if (strcmp(name, knob_names[knob]) == 0) {
            simulation->wanted_knobs[knob] = value;
            return SNN_OK;
        }
    }
    return SNN_MISUSE(simulation, "there is no knob '%s'", name);
}

SnnKnobInfo snn_describe_knob(const SnnSimulation *simulation, size_t index) {
    SnnKnobInfo info = simulation->knobs[index];
    info.name = knob_names[index];
    return info;
}

uint32_t snn_choose_knob(SnnSimulation *simulation, SnnKnob knob, uint32_t usual, uint32_t least, uint32_t most) {
    uint32_t value = simulation->wanted_knobs[knob] ? simulation->wanted_knobs[knob] : usual;
    /* All but tiles are powers of two, or else one of the bounds. */
    while (knob != SNN_KNOB_TILES && (value & (value - 1)) != 0)
        value &= value - 1;
    value = value < least ? least : value > most ? most : value;
    simulation->knobs[knob] = (SnnKnobInfo){.value = value, .least = least, .most = most};
    return value;
}
