/*
 * The keeper's side of cgroups. With cgroup v1, the sandbox's cgroup in each hierarchy is the box
 * that has the limits. With v2 it has two children, "init" for the supervisor and "box", since a
 * process may start another only in a cgroup whose common ancestor with its own it can write.
 */
#pragma once

#include "proto/launch.h"

/* Clears the scope's top, which must be empty before it can pass controllers down. */
int cgroups_settle_in_scope(const struct cgroup_location *place,
			    const struct scope_members *members);
/* What must exist before the clone. `init` stays -1 unless PID 1 is to be cloned into it. */
int cgroups_begin(const struct cgroup_location *place, int *init);
int cgroups_make_sandbox(const struct plan *plan);
/* Also checks that they took hold. */
int cgroups_set_limits(const struct plan *plan);
/* From now on there are none. What was made is still removed in the end. */
void cgroups_give_up(struct cgroup_location *place);
int cgroups_remove(const struct cgroup_location *place);

/* -1 with ENOENT for a controller that it lacks. */
int cgroups_open_sandbox(const struct cgroup_location *place, enum controller controller);
