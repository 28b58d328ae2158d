/* The keeper: the process on the host that a sandbox lives and dies with. */
#pragma once

#include "proto/launch.h"

/* How an engine makes a sandbox and takes it down. */
struct launcher {
	/*
	 * Passes FD_CONTROL to the supervisor and returns when it is ready. `owner` receives a
	 * control socket to it. `sandbox` is for destroy(), which is called after a failure too.
	 */
	int (*create)(struct plan *plan, void **sandbox, int *owner, struct launched *launched,
		      struct vitro_error *err);
	/*
	 * Returns when only the state directory is left, and this process is able to remove that.
	 */
	void (*destroy)(const struct plan *plan, void *sandbox);
};

/* Lets a launcher wait for the supervisor's readiness frame on the owner's control socket. */
int keeper_await(int owner, struct launched *launched, struct vitro_error *err);

int keeper_main(const struct launcher *launcher);
