#pragma once

#include <sys/types.h>

#include "proto/launch.h"

/*
 * Finds where the sandbox's cgroup can be: under the caller's own, beside it in a subtree that was
 * delegated, or in a scope from systemd, which is left pending. Finding none is no failure.
 */
int cgroup_place_find(const char *id, pid_t keeper, struct cgroup_place *place);
int cgroup_place_in_scope(const char *id, const struct scope_members *members,
			  struct cgroup_place *place);
