/*
 * The keeper creates and removes the sandbox's cgroups. With cgroup v1, the sandbox has one cgroup
 * in each hierarchy, which holds the limits. With v2 it has a cgroup with two children: "init" for
 * the supervisor, and "box" for the limits. They share a parent because a process can start a child
 * in another cgroup only if it may write to the common ancestor.
 */
#pragma once

#include "proto/launch.h"

/* Moves the processes out of the scope's own cgroup, which must be empty to enable controllers. */
int cgroups_join_scope(const struct cgroup_location *location, const struct scope_members *members);
/* Creates the cgroups that must exist before clone3(). Sets `init` to the cgroup to pass with
 * CLONE_INTO_CGROUP, or leaves it at -1. */
int cgroups_begin(const struct cgroup_location *location, int *init);
int cgroups_make_sandbox(const struct plan *plan);
/* Writes the limits, and reads them back to check that they apply. */
int cgroups_set_limits(const struct plan *plan);
/* Continues without cgroups. Any that were already created are still removed at the end. */
void cgroups_give_up(struct cgroup_location *location);
int cgroups_remove(const struct cgroup_location *location);

/* Opens the sandbox cgroup. Fails with ENOENT if the sandbox does not have that controller. */
int cgroups_open_sandbox(const struct cgroup_location *location, enum controller controller);
