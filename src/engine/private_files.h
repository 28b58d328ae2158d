/*
 * Finds what is not world-readable in a large tree such as /usr. Reading the whole tree takes
 * seconds, so a cache has the ctime of each directory, and only those that changed are read again.
 *
 * chmod on a file does not change its directory. Such a file is missed until the cache expires, at
 * the end of the day in UTC or at a reboot.
 */
#pragma once

#include <sys/stat.h>
#include <time.h>

#include "base/strlist.h"

/* The paths are relative to the tree and start with a slash. None is inside another. */
struct private_files {
	struct strlist files;
	struct strlist directories; /* these include the ones that could not be searched */
};

#define AUTO_PRIVATE_FILES AUTO(private_files_release)

/* Fedora and RHEL install programs such as sudo with mode 4111. They are for everyone to run. */
static inline bool is_execute_only_setuid(mode_t mode)
{
	return S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) &&
	       (mode & (S_IROTH | S_IXOTH)) == S_IXOTH;
}

/* `top` must contain no symbolic links. The cache is a file in the directory `cache`. */
int private_files_find(const char *top, int cache, time_t now, struct private_files *found);
void private_files_release(struct private_files *found);
