/* Each test runs in an empty directory of its own, and makes and checks trees with the shell. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

int temp_dir_enter(void **state);
int temp_dir_leave(void **state);
#define TEMP_DIR_TEST(test) cmocka_unit_test_setup_teardown(test, temp_dir_enter, temp_dir_leave)

/* Fails the test unless every command succeeds. */
void shell(const char *script);
/* Fails the test unless `script` prints just this. */
void assert_prints(const char *script, const char *expected);
/* With the message, if `status` is a failure. */
void assert_ok(int status, const struct vitro_error *err);

int open_directory(const char *path);
/* Marks a directory of a layer. */
void make_opaque(const char *path);
