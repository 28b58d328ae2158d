/* Gives owners, modes and times to what a placer has made, as far as the file system has them. */
#pragma once

#include <sys/types.h>
#include <time.h>

#define SAME_OWNER ((uid_t)-1)

struct attributes {
	uid_t uid; /* SAME_OWNER to leave it, like `gid` */
	gid_t gid;
	mode_t mode;
	struct timespec mtime;
};

/* These two act on `name` in `fd`, or with "" on `fd` itself. They follow no link. */

/* Returns 1 if that owner cannot be had, as where its id is not mapped. */
int set_owner(int fd, const char *name, uid_t uid, gid_t gid);
int set_mtime(int fd, const char *name, struct timespec mtime);

/* All three, on an open file or directory. Setuid and setgid are only ever for the owner named. */
int set_attributes(int fd, const struct attributes *attributes);
