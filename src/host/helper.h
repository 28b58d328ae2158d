/*
 * Starts vitro-init from the copy that is embedded in the library. All that needs a namespace
 * happens there, in a fresh process with one thread: a raw clone of a threaded caller can deadlock.
 */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"
#include "proto/request.h"

struct helper {
	int program; /* a borrowed copy of vitro-init to start, or -1 for one of its own */
	pid_t pid;
	int pidfd;
	struct request tether;
};

#define HELPER_INIT                                                \
	{                                                          \
		.program = -1, .pidfd = -1, .tether = REQUEST_INIT \
	}
#define AUTO_HELPER AUTO(helper_finish)

/* `fds` become its descriptors from FD_TETHER + 1 up. Negative ones become /dev/null. */
int helper_start(struct helper *helper, const char *role, const int *fds, size_t count,
		 struct vitro_error *err);
int helper_send_plan(const struct request *tether, const struct plan *plan,
		     struct vitro_error *err);
/* Closes the tether and waits for the process to end. */
void helper_finish(struct helper *helper);

/* Starts a chore, as root of a user namespace with the ids that a sandbox has by default. */
int chore_start(struct helper *helper, enum chore_kind kind, const int *fds, size_t count,
		struct vitro_error *err);
/* Returns the chore's own result, which is a count or an error. */
int chore_wait(struct helper *helper, struct vitro_error *err);
