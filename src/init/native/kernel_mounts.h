#pragma once

#include "base/strlist.h"
#include "init/supervisor/cell.h"

/* Mounts /proc, /dev and /sys in the scaffold's ROOT_SITE, and adds them to `foreign`. */
int mount_kernel_folders(const struct box *box, struct strlist *foreign, struct vitro_error *err);
