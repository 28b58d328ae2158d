/* Puts the layers of the snapshot that a sandbox starts from under each of its upper directories.
 */
#pragma once

#include "init/native/mount_sources.h"
#include "init/supervisor/files/file_view.h"

/* Overlays take only attached mounts, so this attaches the layers in the staging tmpfs. */
int snapshots_attach(const struct sources *sources, struct vitro_error *err);
/*
 * Sets the real path and the snapshots of the overlay that goes at `place`, and starts its mount
 * `options` with them. `root` is -1 for the root's own overlay.
 */
int snapshots_add(const struct plan *plan, int root, int place, struct file_layer *layer,
		  struct buffer *options);
/* An overlay's top has the attributes of its upper directory, so a new one gets the snapshot's. */
int snapshots_restore_top(const struct file_layer *layer, int work);
bool snapshots_are_empty(const struct file_layer *layer);
