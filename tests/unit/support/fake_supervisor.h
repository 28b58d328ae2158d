/*
 * A supervisor that serves only files, on a real overlay in private namespaces. The test's
 * directories "top" and "base" are the image, and "root" is the sandbox's "/". It has a tmpfs on
 * /memory, the test's "shared" on /shared, and /work as its working directory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "support/temp_dir.h"

#define FAKE_SUPERVISOR_DISK_LIMIT (8 << 20)

struct fake_supervisor {
	void *temp_dir;
	int control_fd;
	pid_t pid;
};

/* For a group of tests. */
int fake_supervisor_unshare(void **state);

int fake_supervisor_enter(void **state);
int fake_supervisor_leave(void **state);
#define FAKE_SUPERVISOR_TEST(test) \
	cmocka_unit_test_setup_teardown(test, fake_supervisor_enter, fake_supervisor_leave)

/* With `is_copy`, there is no overlay. Returns the control socket. */
int fake_supervisor_start(struct fake_supervisor *supervisor, bool is_copy);
void fake_supervisor_stop(struct fake_supervisor *supervisor);
