#pragma once

#include "base/strlist.h"
#include "init/supervisor/limits/cgroup.h"

/* Mounts /proc, /dev and /sys in the scaffold's ROOT_SITE, and adds them to `foreign`. */
int mount_kernel_directories(const struct box *box, struct strlist *foreign,
			     struct vitro_error *err);
