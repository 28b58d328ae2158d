#pragma once

#include "base/strlist.h"
#include "init/supervisor/limits/cgroup.h"

/* Mounts /proc, /dev and /sys under NEW_ROOT in the staging tmpfs, and adds them to `foreign`. */
int mount_kernel_directories(const struct sandbox_cgroup *cgroup, struct strlist *foreign,
			     struct vitro_error *err);
