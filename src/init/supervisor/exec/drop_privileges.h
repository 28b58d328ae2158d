/* Drops a process's privileges before it runs a workload or touches a workload's files. */
#pragma once

#include "fs/passwd.h"

struct supervisor;

/* The supervisor calls this once, to bound what its children can keep across an exec. */
int confine_descendants(const struct supervisor *sup, struct vitro_error *err);

/* Call these two in this order, and load the seccomp filter between them. */
int confine_resources(const struct supervisor *sup, uint64_t tag, struct vitro_error *err);
int confine_user(const struct supervisor *sup, const struct account *account, bool obeys_modes,
		 struct vitro_error *err);

/* Keeps the capabilities over the sandbox's files, and drops those over its processes. */
int confine_worker(const struct supervisor *sup, struct vitro_error *err);
