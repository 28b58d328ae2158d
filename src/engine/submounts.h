/* Lists the mounts below a host directory that supplies a sandbox's files. */
#pragma once

#include "base/strlist.h"

/*
 * The paths are relative to that directory and start with a slash. None is inside a hidden
 * directory.
 */
struct submounts {
	struct strlist directories;
	struct strlist files;
	/* These must be kept out of the sandbox: kernel file systems, devices and sockets. */
	struct strlist hidden_directories;
	struct strlist hidden_files;
};

#define AUTO_SUBMOUNTS AUTO(submounts_release)

enum tree_kind {
	TREE_ROOT,   /* a --rootfs, whose /proc, /sys, /dev and /run are hidden too */
	TREE_PUBLIC, /* /usr, where mounts that are not world-readable are hidden too */
};

/* `top` must contain no symbolic links. Mounts that other mounts cover are not listed. */
int submounts_find(const char *top, enum tree_kind kind, struct submounts *found);
void submounts_release(struct submounts *found);
