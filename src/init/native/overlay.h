#pragma once

#include "init/native/mount_sources.h"
#include "init/supervisor/files/file_view.h"

/*
 * Mounts the plan's overlay number `index`: the first on the scaffold's ROOT_SITE, and the others
 * in `root`. Where the kernel or the disk allows none, a plain copy stands in, or for an optional
 * one a read-only mount.
 */
int overlay_mount(const struct plan *plan, size_t index, struct overlay_source *source, int root,
		  struct file_view *files, struct vitro_error *err);
