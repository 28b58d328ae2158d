/*
 * How the keeper tells PID 1 how far it is. There are three steps:
 *
 *	1. The ids are mapped, and the overlays' directories exist. So does the box, unless its
 *scope is pending.
 *	2. The box exists, and its limits have taken hold.
 *	3. The network is ready.
 *
 * Each brings the place of the cgroups as it now stands, since they may have been given up.
 */
#pragma once

#include "proto/launch.h"

/* `network` is -1 but for the third, and for that too if PID 1 was cloned with its own. */
int step_report(int owner, const struct cgroup_place *place, int network, struct vitro_error *err);
int step_await(int owner, struct cgroup_place *place, int *network, struct vitro_error *err);
