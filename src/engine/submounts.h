/* What is mounted below a directory that a sandbox's files come from. */
#pragma once

#include "base/strlist.h"

/* Paths from that directory, each with a leading slash. None lies in a hidden directory. */
struct submounts {
	struct strlist directories;
	struct strlist files;
	/* These must not come in: the kernel's own file systems, devices and sockets. */
	struct strlist hidden_directories;
	struct strlist hidden_files;
};

#define AUTO_SUBMOUNTS AUTO(submounts_release)

enum tree_kind {
	TREE_ROOT,   /* a --rootfs, whose /proc, /sys, /dev and /run are hidden too */
	TREE_PUBLIC, /* /usr, of which a mount that not every user may read is hidden too */
};

/* `top` has no link in it. Mounts that others cover are not listed. */
int submounts_find(const char *top, enum tree_kind kind, struct submounts *found);
void submounts_release(struct submounts *found);
