/*
 * Reports the keeper's set-up progress to PID 1. There are three steps:
 *
 *	1. The ids are mapped, and the overlays' directories exist. So does the sandbox cgroup,
 *	   unless its scope is pending.
 *	2. The sandbox cgroup exists, and its limits are applied.
 *	3. The network is ready.
 *
 * Each message carries the current cgroup paths, since the keeper may have given up on cgroups.
 */
#pragma once

#include "proto/launch.h"

/* `network` is -1, except in the third step when PID 1 was cloned without a network namespace. */
int sync_report(int owner, const struct cgroup_location *place, int network,
		struct vitro_error *err);
int sync_await(int owner, struct cgroup_location *place, int *network, struct vitro_error *err);
