/* Each NAME_test.c is a program of its own: it defines test_suite, and main.c runs it from the repository's root. */
#pragma once

#include <check.h>

Suite *test_suite(void);
