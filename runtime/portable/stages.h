/* What the kernels of synapses and updates call: the time, lists of events, and deliveries that are made as a run goes.
 */
#pragma once

#include "runtime/portable/lists.h"
#include "runtime/portable/random.h"
#include "runtime/portable/wiring.h"

/* ---- Time ---- */

SNN_FUNCTION int64_t snn_running_step(const SnnContext *context) {
    return snn_chunk(context)->header.first_step + context->layout.first_moment;
}

/* Nothing runs after a failure. */
SNN_FUNCTION bool snn_is_stage_due(const SnnContext *context) { return !snn_is_cancelled(context); }

/* A ring over steps has a power of two of rows. */
SNN_FUNCTION int64_t snn_ring_row(int64_t step, int64_t rows) { return step & (rows - 1); }

SNN_FUNCTION int64_t snn_power_of_two_from(int64_t least) {
    int64_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

SNN_FUNCTION void snn_raise_count(SNN_GLOBAL int64_t *count, int64_t value) {
    snn_raise_to((SNN_GLOBAL uint64_t *)count, (uint64_t)value);
}

/* ---- Events ----
 * The recent events of a population are a header, then a list for each row of a ring and each instance. A list is its
 * length, the length that it had at the last reset, then the neurons in no order. */

enum { SNN_EVENTS_ROWS, SNN_EVENTS_SIZE, SNN_EVENTS_BATCH, SNN_EVENTS_PITCH, SNN_EVENTS_HEADER };
enum { SNN_LIST_LENGTH, SNN_LIST_MARK, SNN_LIST_NEURONS };

SNN_FUNCTION int64_t snn_find_list(SNN_GLOBAL const uint32_t *events, int64_t stamp, int64_t instance) {
    int64_t list = snn_ring_row(stamp, events[SNN_EVENTS_ROWS]) * events[SNN_EVENTS_BATCH] + instance;
    return SNN_EVENTS_HEADER + list * events[SNN_EVENTS_PITCH];
}

SNN_FUNCTION void snn_list_event(SNN_GLOBAL uint32_t *events, int64_t stamp, uint32_t element) {
    uint32_t size = events[SNN_EVENTS_SIZE];
    SNN_GLOBAL uint32_t *list = events + snn_find_list(events, stamp, element / size);
    list[SNN_LIST_NEURONS + snn_atomic_add_32(list + SNN_LIST_LENGTH, 1)] = element % size;
}

/* ---- Sharing out the synapses of events; neither choice affects a bit ---- */

/* How many threads share one neuron's synapses. */
SNN_FUNCTION int64_t snn_choose_lanes(int64_t length) {
    return SNN_IS_SIMT ? snn_power_of_two_from(snn_min_i64(length, 1024)) : 1;
}

/* How many such teams share one list, which is rarely longer than `usual`. */
SNN_FUNCTION int64_t snn_choose_teams(const SnnContext *context, int64_t lists, int64_t lanes, int64_t usual) {
    int64_t threads = lists * lanes;
    return snn_max_i64(1, snn_min_i64(usual, (context->layout.workers + threads - 1) / threads));
}

/* ---- Sets of pairs, one bit for each ---- */

/* Gives whether the bit was set already. */
SNN_FUNCTION bool snn_set_bit(SNN_GLOBAL uint32_t *words, int64_t bit) {
    return snn_atomic_or_32(words + (bit >> 5), 1U << (bit & 31)) >> (bit & 31) & 1;
}

SNN_FUNCTION bool snn_has_bit(SNN_GLOBAL const uint32_t *words, int64_t bit) {
    return words[bit >> 5] >> (bit & 31) & 1;
}

SNN_FUNCTION int64_t snn_count_bits(uint32_t word) {
#if defined SNN_OPENCL
    return popcount(word);
#elif defined __CUDACC__
    return __popc(word);
#else
    return __builtin_popcount(word);
#endif
}

SNN_FUNCTION int64_t snn_lowest_bit(uint32_t word) { return snn_count_bits(~word & (word - 1)); }
SNN_FUNCTION uint32_t snn_drop_lowest_bit(uint32_t word) { return word & (word - 1); }

/* Of indexes, which are never negative and mostly small, so that a short division will do. */
SNN_FUNCTION int64_t snn_quotient(int64_t index, int64_t length) {
    return (index | length) >> 32 == 0 ? (uint32_t)index / (uint32_t)length
                                       : (int64_t)((uint64_t)index / (uint64_t)length);
}

SNN_FUNCTION int64_t snn_high_half(int64_t pair) { return pair >> 32; }
SNN_FUNCTION int64_t snn_low_half(int64_t pair) { return (uint32_t)pair; }

/* ---- Terms made of params, which go to the rings like those of the wiring ---- */

SNN_FUNCTION void snn_survey_term(const SnnContext *context, uint32_t first_run, uint32_t element, uint32_t channel,
                                  uint32_t delay, SnnReal term) {
    SnnSeat seat = snn_find_seat(context, first_run, element);
    uint32_t cell = snn_channel_cell(context, seat.cell, channel);
    snn_bound_term(context, seat.tile, cell, term, context->layout.tiles == 1);
    snn_raise_to(&snn_survey(context)->farthest, (uint64_t)delay * context->layout.width + cell);
}

/* The first cell of the slot that is due `lead` steps after the running one. */
SNN_FUNCTION uint32_t snn_slot_after(const SnnContext *context, uint32_t lead) {
    return snn_slot_cell(context, snn_chunk(context)->header.first_slot, context->layout.first_moment + lead);
}

SNN_FUNCTION SnnReal snn_scale_of(SnnReal unit) { return 1 / unit; }

/* Rounds as snn_quantise_segment does: `scale`, the inverse of the unit, is a power of two. */
SNN_FUNCTION void snn_deliver_term(const SnnContext *context, uint32_t base, uint32_t first_run, uint32_t element,
                                   uint32_t channel, uint32_t delay, SnnReal term, SnnReal scale) {
#ifdef SNN_DOUBLE
    SnnReal units = snn_flip_sign_f64(snn_round_f64(snn_abs_f64(term) * scale), term);
#else
    SnnReal units = snn_flip_sign_f32(snn_round_f32(snn_abs_f32(term) * scale), term);
#endif
    SnnSeat seat = snn_find_seat(context, first_run, element);
    uint32_t where = delay * context->layout.width + snn_channel_cell(context, seat.cell, channel);
    uint32_t cell = snn_wrap(base, where, snn_ring_cells(context));
    SNN_GLOBAL uint32_t *ring = snn_ring(context, seat.tile);
    bool is_exclusive = context->layout.tiles == 1;
    if (context->layout.words > 1)
        snn_add_wide(ring, cell, context->layout.words, units, is_exclusive);
    else if (SNN_IS_SIMT || !is_exclusive)
        snn_atomic_add_32(ring + cell, (uint32_t)(int32_t)units);
    else
        ring[cell] += (uint32_t)(int32_t)units;
}

SNN_FUNCTION void snn_drop_sums(const SnnContext *context, uint32_t first_run, uint32_t element, uint32_t channel) {
    SnnSeat seat = snn_find_seat(context, first_run, element);
    for (uint32_t slot = 0; slot < context->layout.slots; slot++)
        snn_read_sum(snn_ring(context, seat.tile),
                     slot * context->layout.width + snn_channel_cell(context, seat.cell, channel),
                     context->layout.words, true);
}

/* ---- Terms that read state, which are added as 128-bit multiples of 2^-64 ---- */

/* The term must be below 2^39 in size. Most leave the high word as it is. */
SNN_FUNCTION void snn_deliver_exactly(const SnnContext *context, SNN_GLOBAL int64_t *sums, int64_t cell, double term) {
    double size = snn_abs_f64(term), whole = snn_floor_f64(size), upper = snn_floor_f64((size - whole) * 0x1p32);
    double lower = snn_round_f64((size - whole) * 0x1p64 - upper * 0x1p32);
    uint64_t high = (uint64_t)(int64_t)whole, low = ((uint64_t)(int64_t)upper << 32) + (uint64_t)(int64_t)lower;
    high = term < 0 ? ~high + (low == 0) : high;
    low = term < 0 ? 0 - low : low;
    bool is_exclusive = context->layout.tiles == 1;
    SNN_GLOBAL uint64_t *sum = (SNN_GLOBAL uint64_t *)sums + 2 * cell;
    high += snn_add_to(sum, low, is_exclusive) + low < low;
    if (high != 0)
        snn_add_to(sum + 1, high, is_exclusive);
}

/* Goes through the bits of its halves, which vectorises where a conversion would not. */
SNN_FUNCTION double snn_real_of_int(int64_t value) {
    uint64_t bits = (uint64_t)value ^ SNN_U64(0x8000000000000000);
    double high = snn_f64_from_bits(bits >> 32 | SNN_U64(0x4530000000000000)) - (0x1p84 + 0x1p63 + 0x1p52);
    return high + snn_f64_from_bits((bits & 0xffffffffU) | SNN_U64(0x4330000000000000));
}

/* The low word is read as signed, so that a small negative sum keeps its digits. */
SNN_FUNCTION double snn_exact_sum(int64_t low, int64_t high) {
    return snn_real_of_int((int64_t)((uint64_t)high + ((uint64_t)low >> 63))) + snn_real_of_int(low) * 0x1p-64;
}

/* ---- Updates ---- */

/* The rank of the first synapse of a pair, or -1. */
SNN_FUNCTION int64_t snn_find_synapse(SNN_GLOBAL const int64_t *pairs, int64_t count, int64_t pair) {
    int64_t rank = snn_find_pair(pairs, count, pair);
    return rank < count && pairs[2 * rank] == pair ? rank : -1;
}

SNN_FUNCTION int64_t snn_hash_cell(uint64_t name, int64_t identity, int64_t instance, double value) {
    return (int64_t)snn_key(snn_key(snn_key(name, (uint64_t)identity), (uint64_t)instance), snn_bits_f64(value));
}

SNN_FUNCTION bool snn_is_kept(SNN_GLOBAL const int64_t *pairs, SNN_GLOBAL const uint8_t *removed, int64_t count,
                              int64_t pair) {
    for (int64_t rank = snn_find_pair(pairs, count, pair); rank < count && pairs[2 * rank] == pair; rank++)
        if (!removed[rank])
            return true;
    return false;
}

SNN_FUNCTION bool snn_is_added(SNN_GLOBAL const uint32_t *targets, int64_t first, int64_t count, int64_t target) {
    for (int64_t place = first; place < first + count; place++)
        if (targets[place] == target)
            return true;
    return false;
}
