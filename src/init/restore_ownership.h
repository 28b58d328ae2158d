/* Sets right what a sandbox has changed in a directory that was shared with it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

struct claim {
	struct timespec since; /* older files are left alone */
	bool takes_files;
	bool takes_groups; /* where every group that has an id here is the sandbox's */
	uid_t uid;
	gid_t gid;
};

/*
 * Gives the files to the claimant, and makes a setuid program a plain one. The filter lets nobody
 * set that bit, but the kernel leaves it on a program that is rewritten through mmap().
 */
void reclaim_tree(const char *path, const struct claim *claim);
