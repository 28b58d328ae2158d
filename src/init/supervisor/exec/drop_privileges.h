/* Drops a process's privileges before it runs a workload or touches a workload's files. */
#pragma once

#include "fs/passwd.h"

struct supervisor;

/* What decides a thread's access to files. */
struct credentials {
	uid_t uid;
	gid_t gid;
	gid_t groups[ACCOUNT_MAX_GROUPS];
	size_t group_count;
	uint64_t capabilities;
};

/* The supervisor calls this once, to bound what its children can keep across an exec. */
int confine_descendants(const struct supervisor *sup, struct vitro_error *err);

/* Call these two in this order, and load the seccomp filter between them. */
int confine_resources(const struct supervisor *sup, uint64_t tag, struct vitro_error *err);
int confine_user(const struct supervisor *sup, const struct account *account, bool obeys_modes,
		 struct vitro_error *err);

/* Keeps the capabilities over the sandbox's files, and drops those over its processes. */
int confine_worker(const struct supervisor *sup, struct vitro_error *err);

int credentials_of(pid_t thread, struct credentials *credentials);
/* A worker uses these to act on files as a workload's thread would, and then as itself again. */
int assume_credentials(const struct credentials *credentials);
int resume_credentials(void);
