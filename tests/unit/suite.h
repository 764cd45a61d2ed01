/* Each NAME_test.c is a program of its own: it defines test_suite, and main.c runs it from the repository's root. */
#pragma once

#include <check.h>

/* An int, as the bounds of a loop test are. */
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

Suite *test_suite(void);
