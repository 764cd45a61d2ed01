/* Changes whole words and lines half of the time, because few changes of bytes get past the parser. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct {
    const uint8_t *start;
    size_t length;
} Piece;

static bool is_in_word(uint8_t byte) { return isalnum(byte) || byte == '_'; }
static bool is_in_line(uint8_t byte) { return byte != '\n'; }

static Piece pick_piece(const uint8_t *bytes, size_t size, bool (*is_inside)(uint8_t), unsigned *seed) {
    size_t begin = (size_t)rand_r(seed) % size, end = begin;
    while (begin > 0 && is_inside(bytes[begin - 1]))
        begin--;
    while (end < size && is_inside(bytes[end]))
        end++;
    return (Piece){bytes + begin, end - begin};
}

static Piece pick_extreme(unsigned *seed) {
    static const char *const words[] = {
        "0",   "1",        "(-1)", "0.5", "2147483647", "4294967296", "9223372036854775807",
        "inf", "1e308",    "[]",   "t",   "uniform()",  "(0 / 0)",    "[1, 2]",
        "id",  "instance", "true", "dt",  "step",       "size",       ""};
    const char *word = words[(size_t)rand_r(seed) % (sizeof words / sizeof *words)];
    return (Piece){(const uint8_t *)word, strlen(word)};
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    int choice = rand_r(&seed) % 8;
    if (size == 0 || choice >= 4)
        return LLVMFuzzerMutate(bytes, size, room);
    bool (*is_inside)(uint8_t) = choice == 0 ? is_in_line : is_in_word;
    Piece old = pick_piece(bytes, size, is_inside, &seed);
    Piece new = choice == 1 ? pick_extreme(&seed) : pick_piece(bytes, size, is_inside, &seed);
    uint8_t copy[256];
    if (new.length > sizeof copy || size - old.length + new.length > room)
        return LLVMFuzzerMutate(bytes, size, room);
    size_t begin = (size_t)(old.start - bytes);
    memcpy(copy, new.start, new.length);
    memmove(bytes + begin + new.length, old.start + old.length, size - begin - old.length);
    memcpy(bytes + begin, copy, new.length);
    return size - old.length + new.length;
}
