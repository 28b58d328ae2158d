/*
 * Starts vitro-init from the copy that is embedded in the library. All namespace work happens in
 * that new single-threaded process, because a raw clone of a threaded caller can deadlock.
 */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"
#include "proto/request.h"

struct helper {
	int program; /* a borrowed descriptor of vitro-init, or -1 to make a new copy */
	pid_t pid;
	int pidfd;
	struct request keeper_conn;
};

#define HELPER_INIT                                                     \
	{                                                               \
		.program = -1, .pidfd = -1, .keeper_conn = REQUEST_INIT \
	}
#define AUTO_HELPER AUTO(helper_finish)

/*
 * `fds` become the child's descriptors from FD_KEEPER_CONN + 1 up. Negative ones become /dev/null.
 */
int helper_start(struct helper *helper, const char *role, const int *fds, size_t count,
		 struct vitro_error *err);
int helper_send_plan(const struct request *keeper_conn, const struct plan *plan,
		     struct vitro_error *err);
/* Closes the keeper connection and waits for the process to exit. */
void helper_finish(struct helper *helper);

/* Starts a helper task as root of a user namespace that has a sandbox's default id maps. */
int helper_task_start(struct helper *helper, enum helper_task_kind kind, const int *fds,
		      size_t count, struct vitro_error *err);
/* The same, with the id maps that `task` has. */
int helper_task_start_as(struct helper *helper, const struct helper_task *task, const int *fds,
			 size_t count, struct vitro_error *err);
/* Waits for the helper task and returns its result: a count, or a negative error code. */
int helper_task_wait(struct helper *helper, struct vitro_error *err);
/* Measures each of the `paths` in `dir`, even if subordinate ids own its files. */
int helper_measure(int dir, const struct strlist *paths, struct tree_sizes *sizes,
		   struct vitro_error *err);
