/* A busy network gives the host more events than anything else to do, so each density has its own sort. */
#include "runtime/record/sorting.h"

#include <string.h>

enum { MOST_DIGIT_BITS = 11, MOST_PASSES = 3, FEW_KEYS = 48 };

static uint32_t *sort_by_insertion(uint32_t *keys, uint32_t count) {
    for (uint32_t next = 1; next < count; next++) {
        uint32_t key = keys[next], place = next;
        for (; place > 0 && keys[place - 1] > key; place--)
            keys[place] = keys[place - 1];
        keys[place] = key;
    }
    return keys;
}

/* A radix sort, which moves the keys to and fro between two buffers. Returns the one that they end in. Neighbouring
 * keys share their high digit, so counting it waits for the last count, and the other digits are counted meanwhile. */
static uint32_t *sort_by_digits(uint32_t *keys, uint32_t *spare, uint32_t count, uint32_t highest) {
    int bits = 32 - __builtin_clz(highest | 1);
    int passes = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS, digit_bits = (bits + passes - 1) / passes;
    uint32_t starts[MOST_PASSES][1 << MOST_DIGIT_BITS], mask = (1U << digit_bits) - 1;
    for (int pass = 0; pass < MOST_PASSES; pass++)
        memset(starts[pass], 0, sizeof **starts << digit_bits);
    for (uint32_t index = 0; index < count; index++) {
        uint32_t key = keys[index];
        starts[0][key & mask]++;
        starts[1][key >> digit_bits & mask]++;
        if (passes == MOST_PASSES)
            starts[2][key >> 2 * digit_bits]++;
    }
    for (int pass = 0; pass < passes; pass++) {
        uint32_t *start = starts[pass];
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            total += start[digit];
            start[digit] = total - start[digit];
        }
        for (uint32_t index = 0; index < count; index++)
            spare[start[keys[index] >> pass * digit_bits & mask]++] = keys[index];
        uint32_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

/* Sets a bit for each key, and reads them off. Fails if keys repeat, as they do when a reset lets a neuron fire twice.
 * It writes past the last key rather than branch on each bit, which no processor could predict. */
static bool sort_by_bits(const uint32_t *keys, uint32_t *sorted, uint32_t count, uint64_t *words, uint32_t word_count) {
    memset(words, 0, word_count * sizeof *words);
    for (uint32_t index = 0; index < count; index++)
        words[keys[index] / 64] |= UINT64_C(1) << keys[index] % 64;
    uint32_t *end = sorted;
    for (uint32_t index = 0; index < word_count; index++) {
        uint64_t word = words[index];
        do {
#pragma GCC unroll 3
            for (int turn = 0; turn < 3; turn++) {
                *end = 64 * index + (uint32_t)__builtin_ctzll(word | UINT64_C(1) << 63);
                end += word != 0;
                word &= word - 1;
            }
        } while (word != 0);
    }
    return end == sorted + count;
}

/* The sorts are given each key's distance from `first`, which has fewer bits. */
SnnKeys snn_sort_keys(SnnKeys keys, uint32_t first, uint32_t end, SnnBuffer *room) {
    uint32_t span = end - first, word_count = span / 64 + 1, count = 0;
    size_t most_words = word_count < keys.count ? word_count : keys.count;
    room->length = 0;
    uint64_t *words = snn_buffer_extend(room, (most_words + keys.count + 1) * sizeof *words);
    if (!words)
        return (SnnKeys){0};
    uint32_t *distances = (uint32_t *)(words + most_words);
    for (uint32_t index = 0; index < keys.count; index++) {
        distances[count] = keys.items[index] - first;
        count += keys.items[index] - first < span;
    }
    uint32_t *sorted = distances + count;
    if (count <= FEW_KEYS)
        sorted = sort_by_insertion(distances, count);
    else if (word_count > count || !sort_by_bits(distances, sorted, count, words, word_count))
        sorted = sort_by_digits(distances, sorted, count, span - 1);
    for (uint32_t index = 0; index < count; index++)
        sorted[index] += first;
    return (SnnKeys){sorted, count};
}
