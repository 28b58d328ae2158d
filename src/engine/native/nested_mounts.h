/* Adds the submounts of an overlay's lower directory, which overlayfs does not show. */
#pragma once

#include "engine/sandbox_config.h"
#include "proto/launch.h"

/*
 * This file in the sandbox's directory lists the paths that have had their own overlay,
 * NUL-terminated and in the order of their upper directories. A path stays listed after it is
 * unmounted, or its changes would be lost.
 */
#define NESTED_FILE "nested"

/* Call this for the image "host" or a --rootfs, after their own overlays are in the plan. */
int nested_mounts_plan(const struct sandbox_config *config, int dir, struct plan *plan,
		       struct vitro_error *err);
