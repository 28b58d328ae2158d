/* Each test runs in an empty directory of its own, and makes and checks trees with the shell. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

int playground_enter(void **state);
int playground_leave(void **state);
#define PLAYGROUND_TEST(test) \
	cmocka_unit_test_setup_teardown(test, playground_enter, playground_leave)

/* Fails the test unless every command succeeds. */
void shell(const char *script);
/* Fails the test unless `script` prints just this. */
void assert_prints(const char *script, const char *expected);
/* With the message, if `status` is a failure. */
void assert_ok(int status, const struct vitro_error *err);

int open_directory(const char *path);
/* Marks a directory of a layer. */
void make_opaque(const char *path);
