/*
 * Tells the sandbox's own files from the host's. It goes by mount ids, since a workload can rename
 * the directories above a mount point.
 */
#pragma once

#include "base/error.h"

struct supervisor;

enum mount_origin {
	ORIGIN_UNKNOWN,
	ORIGIN_SANDBOX,
	ORIGIN_HOST,
};

/* Call it once all is mounted, and before any program runs. Later calls do nothing. */
int mount_origins_list(struct supervisor *sup, struct vitro_error *err);
/* In a sandbox with no writable mount, all that can be changed is ORIGIN_SANDBOX. */
enum mount_origin mount_origin_of(const struct supervisor *sup, int fd);
