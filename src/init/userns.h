/* Creates user namespaces, and explains why that fails. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

/* As fork(), with a new user namespace and the other `flags`. `cgroup` may be -1. */
int userns_fork(uint64_t flags, int cgroup, pid_t *pid, struct vitro_error *err);
int userns_map(pid_t pid, const struct id_maps *maps, struct vitro_error *err);
int userns_open(pid_t pid);
/* Creates a user namespace with no process in it, and returns its descriptor. */
int userns_create(const struct id_maps *maps, struct vitro_error *err);

/* Becomes root of the namespace that this process is in, or its only user. */
int userns_take_root(const struct id_maps *maps, struct vitro_error *err);

/* Adds a hint with the likely fix, after a privileged step was refused in a new namespace. */
void userns_explain_refusal(struct vitro_error *err);
/* Sets the error, from errno, for a namespace that could not be created inside a user namespace. */
int userns_namespace_error(struct vitro_error *err);
