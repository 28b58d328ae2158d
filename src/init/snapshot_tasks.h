/* The helper tasks for a native sandbox's snapshots. proto/launch.h lists their descriptors. */
#pragma once

#include "base/error.h"

/* Returns the size of the layer in KiB, once it is on disk. */
int write_snapshot_layer(int root, struct vitro_error *err);
int move_uppers(int sandbox_dir, int scratch_dir, struct vitro_error *err);
