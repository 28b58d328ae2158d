/* Builds a sandbox's root file system, from the first mount to pivot_root(). */
#pragma once

#include "init/native/mount_sources.h"
#include "init/supervisor/files/file_view.h"
#include "init/supervisor/limits/cgroup.h"

/*
 * Mounts the image and returns its root. `mount_point` is any directory that the staging tmpfs may
 * cover. This function and the next record what they mount in `files`.
 */
int rootfs_assemble(const struct plan *plan, struct sources *sources, int mount_point,
		    struct file_view *files, struct vitro_error *err);
/* Adds the kernel's directories and the user's mounts, and pivots. */
int rootfs_enter(const struct plan *plan, struct sources *sources, int root,
		 const struct sandbox_cgroup *cgroup, struct file_view *files,
		 struct vitro_error *err);
int rootfs_seal(const struct file_view *files, const struct strlist *writable,
		struct vitro_error *err);
