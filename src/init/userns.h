/* Making user namespaces, and saying why that fails where it does. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

/* As fork(), with a new user namespace and the other `flags`. `cgroup` may be -1. */
int userns_fork(uint64_t flags, int cgroup, pid_t *pid, struct vitro_error *err);
int userns_map(pid_t pid, const struct id_maps *maps, struct vitro_error *err);
int userns_open(pid_t pid);
/* A namespace with no process in it. Returns its descriptor. */
int userns_create(const struct id_maps *maps, struct vitro_error *err);

/* Becomes root of the namespace that this process is in, or its only user. */
int userns_take_root(const struct id_maps *maps, struct vitro_error *err);

/* For a privileged step that was refused inside a fresh namespace: adds the likely remedy. */
void userns_explain_refusal(struct vitro_error *err);
/* The error for a namespace that could not be made inside a user namespace, by errno. */
int userns_blame_namespaces(struct vitro_error *err);
