#pragma once

#include "init/native/mount_sources.h"
#include "init/supervisor/files/file_view.h"

/*
 * Mounts the plan's overlay number `index`: the first on NEW_ROOT in the staging tmpfs, and the
 * others in `root`. If the kernel or the file system does not allow an overlay, it falls back on a
 * plain copy, or on a read-only mount for an optional one.
 */
int overlay_mount(const struct plan *plan, size_t index, struct overlay_source *source, int root,
		  struct file_view *files, struct vitro_error *err);
