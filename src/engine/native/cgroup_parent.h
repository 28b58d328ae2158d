/* Chooses where in the cgroup hierarchy a native sandbox goes. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

/*
 * Looks under the caller's cgroup, and then beside it in a delegated subtree. Failing that, it
 * marks a systemd scope as pending. Finding no cgroup is not an error.
 */
int cgroup_parent_find(const char *id, pid_t keeper, struct cgroup_location *place);
int cgroup_parent_in_scope(const char *id, const struct scope_members *members,
			   struct cgroup_location *place);
