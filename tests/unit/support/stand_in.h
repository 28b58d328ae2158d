/*
 * A supervisor that serves only files, on a real overlay in private namespaces. The playground's
 * directories "top" and "base" are the image, and "root" is the sandbox's "/". It has a tmpfs on
 * /memory, the playground's "shared" on /shared, and /work as its working directory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "support/playground.h"

#define STAND_IN_DISK_LIMIT (8 << 20)

struct stand_in {
	void *playground;
	int control_fd;
	pid_t pid;
};

/* For a group of tests. */
int stand_in_unshare(void **state);

int stand_in_enter(void **state);
int stand_in_leave(void **state);
#define STAND_IN_TEST(test) cmocka_unit_test_setup_teardown(test, stand_in_enter, stand_in_leave)

/* With `is_copy`, there is no overlay. Returns the door. */
int stand_in_start(struct stand_in *stand_in, bool is_copy);
void stand_in_stop(struct stand_in *stand_in);
