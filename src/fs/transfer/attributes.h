/* Sets owners, modes and times on extracted files, as far as the file system supports them. */
#pragma once

#include <sys/types.h>
#include <time.h>

#define SAME_OWNER ((uid_t)-1)

struct attributes {
	uid_t uid; /* SAME_OWNER leaves it unchanged; likewise for `gid` */
	gid_t gid;
	mode_t mode;
	struct timespec mtime;
};

/* These two act on `name` in `fd`, or on `fd` if `name` is "". Neither follows symbolic links. */

/* Returns 1 if that owner cannot be set, for example because its id is not mapped. */
int set_owner(int fd, const char *name, uid_t uid, gid_t gid);
int set_mtime(int fd, const char *name, struct timespec mtime);

/*
 * Sets all three on an open file or directory. The setuid and setgid bits are kept only if the
 * requested owner could be set.
 */
int set_attributes(int fd, const struct attributes *attributes);
