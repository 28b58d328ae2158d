#pragma once

#include <sys/types.h>

#include "protocol/launch.h"

/*
 * Finds where the sandbox's cgroup can be: under the caller's own, beside it in a subtree that was
 * delegated, or in a scope from systemd, which then gets the keeper. Finding none is no failure.
 */
int cgroup_place_find(const char *id, pid_t keeper, struct cgroup_place *place);
