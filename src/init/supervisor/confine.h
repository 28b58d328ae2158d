/* What a process gives up before it runs a workload, or touches a workload's files. */
#pragma once

#include "base/account.h"

struct supervisor;

/* In this order. */
int confine_resources(const struct supervisor *sup, uint64_t tag, struct vitro_error *err);
int confine_privileges(const struct supervisor *sup, struct vitro_error *err);
int confine_user(const struct supervisor *sup, const struct account *account,
		 struct vitro_error *err);

/* Leaves the power over every file of the sandbox, and none over its processes. */
int confine_worker(const struct supervisor *sup, struct vitro_error *err);
