/* Writes one new layer of a sandbox's snapshots. The caller holds the transition lock. */
#pragma once

#include "engine/snapshot_store.h"
#include "proto/launch.h"
#include "sandbox/snapshot/file_index.h"

/* The entry of the sandbox's directory that has the layer until snapshot_table_store() moves it. */
#define STAGED_LAYER "snapshot.new"

/*
 * Stages what has changed after `since`, and returns whether anything has. With `ids`, those of the
 * sandbox, the layer is a tree to mount. Otherwise it is a stream.
 */
int layer_stage_changes(int sandbox_dir, int control_fd, const struct id_maps *ids,
			const struct file_index *since, struct file_index *now,
			struct snapshot_layer *layer, struct vitro_error *err);
/* Stages a tree that has the effect of all of `parts`. */
int layer_stage_merged(int sandbox_dir, const struct id_maps *ids,
		       const struct snapshot_stack *parts, struct snapshot_layer *layer,
		       struct vitro_error *err);
/* Does nothing if no layer is staged. */
void layer_unstage(int sandbox_dir);
