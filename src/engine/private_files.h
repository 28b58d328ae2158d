/*
 * Finds what is not world-readable in a large tree such as /usr. Reading the whole tree takes
 * seconds, so a cache has the ctime of each directory, and only those that changed are read again.
 *
 * chmod on a file does not change its directory. Such a file is missed until the cache expires, at
 * the end of the day in UTC or at a reboot.
 */
#pragma once

#include <time.h>

#include "base/strlist.h"

/* The paths are relative to the tree and start with a slash. None is inside another. */
struct private_files {
	struct strlist files;
	struct strlist directories; /* these include the ones that could not be searched */
};

#define AUTO_PRIVATE_FILES AUTO(private_files_release)

/* `top` must contain no symbolic links. The cache is a file in the directory `cache`. */
int private_files_find(const char *top, int cache, time_t now, struct private_files *found);
void private_files_release(struct private_files *found);
