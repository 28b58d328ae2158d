/* Restores the ownership and modes of files that a sandbox changed in a shared directory. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

struct ownership {
	struct timespec since; /* older files are left alone */
	bool takes_files;
	bool takes_groups; /* where every group that has an id here is the sandbox's */
	uid_t uid;
	gid_t gid;
};

/*
 * Gives the files to the given owner, and clears setuid and setgid bits. The seccomp filter forbids
 * setting them, but the kernel leaves them on a program that is rewritten through mmap().
 */
void restore_ownership(const char *path, const struct ownership *ownership);
