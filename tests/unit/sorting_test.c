/* The sorting of a log of events, against qsort. */
#include "runtime/record/sorting.h"
#include "tests/unit/suite.h"

#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Keys are multiples of a prime, modulo a range. They repeat only if there are more than that has. */
static const struct {
    uint32_t count, range;
} logs[] = {{0, 1},      {1, 1},       {48, 1000},    {49, 1000},      {100, 1},         {640, 640},        {641, 640},
            {999, 4000}, {999, 60000}, {999, 100000}, {5000, 1 << 22}, {5000, 1U << 23}, {5000, UINT32_MAX}};

START_TEST(sorts_each_part_of_a_log_of_any_density) {
    uint32_t count = logs[_i].count, *keys = calloc(2 * (size_t)count + 1, sizeof *keys), *wanted = keys + count;
    uint64_t range = logs[_i].range;
    ck_assert_ptr_nonnull(keys);
    for (uint32_t i = 0; i < count; i++)
        wanted[i] = keys[i] = (uint32_t)(range - 1 - i * UINT64_C(2654435761) % range);
    qsort(wanted, count, sizeof *wanted, compare);
    SnnBuffer room = {0};
    for (uint32_t parts = 1; parts <= 3; parts++) {
        uint32_t done = 0;
        for (uint32_t part = 0; part < parts; part++) {
            SnnKeys sorted = snn_sort_keys((SnnKeys){keys, count}, (uint32_t)(range * part / parts),
                                           (uint32_t)(range * (part + 1) / parts), &room);
            ck_assert(sorted.items && sorted.count <= count - done);
            ck_assert(memcmp(sorted.items, wanted + done, sorted.count * sizeof *wanted) == 0);
            done += sorted.count;
        }
        ck_assert_uint_eq(done, count);
    }
    snn_buffer_free(&room);
    free(keys);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("sorting");
    TCase *tests = tcase_create("sorting");
    tcase_add_loop_test(tests, sorts_each_part_of_a_log_of_any_density, 0, sizeof logs / sizeof *logs);
    suite_add_tcase(suite, tests);
    return suite;
}
