/* Adds the submounts of an overlay's lower directory, which overlayfs does not show. */
#pragma once

#include "engine/sandbox_config.h"
#include "proto/launch.h"

/* Call this for the image "host" or a --rootfs, after their own overlays are in the plan. */
int nested_mounts_plan(const struct sandbox_config *config, int dir, struct plan *plan,
		       struct vitro_error *err);
