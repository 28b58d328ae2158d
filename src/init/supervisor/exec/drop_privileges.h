/* What a process gives up before it runs a workload, or touches a workload's files. */
#pragma once

#include "fs/passwd.h"

struct supervisor;

/* For the supervisor itself, once: what its children may keep through an exec. */
int confine_descendants(const struct supervisor *sup, struct vitro_error *err);

/* In this order, with the filter between them. */
int confine_resources(const struct supervisor *sup, uint64_t tag, struct vitro_error *err);
int confine_user(const struct supervisor *sup, const struct account *account, bool obeys_modes,
		 struct vitro_error *err);

/* Leaves the power over every file of the sandbox, and none over its processes. */
int confine_worker(const struct supervisor *sup, struct vitro_error *err);
