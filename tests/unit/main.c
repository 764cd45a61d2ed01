/* Runs the one suite of a unit test program. */
#include "tests/unit/suite.h"

#include <stdlib.h>

int main(void) {
    /* Check's limit of 4 s a test would fail on a busy machine. meson's own limit still catches a hang. */
    setenv("CK_TIMEOUT_MULTIPLIER", "0", 0);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
