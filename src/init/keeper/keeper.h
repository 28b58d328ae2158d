/* The keeper: the process on the host that a sandbox lives and dies with. */
#pragma once

#include "proto/launch.h"

/* How an engine makes a sandbox and takes it down. */
struct launcher {
	/*
	 * Returns when the supervisor is ready, having given it FD_DOOR. `owner` is a door to it.
	 * `sandbox` is for destroy(), which is called also after a failure.
	 */
	int (*create)(struct plan *plan, void **sandbox, int *owner, struct launched *launched,
		      struct vitro_error *err);
	/* Returns when nothing is left of it but its directory, which this process can then remove.
	 */
	void (*destroy)(const struct plan *plan, void *sandbox);
};

/* For a launcher: waits for the supervisor's first words on the owner's door. */
int keeper_await(int owner, struct launched *launched, struct vitro_error *err);

int keeper_main(const struct launcher *launcher);
