/* An overlay shows nothing of what is mounted in its lower directory, so that is added here. */
#pragma once

#include "engine/sandbox_config.h"
#include "proto/launch.h"

/* For the image "host" and for a --rootfs, once their own overlays are in the plan. */
int nested_lay(const struct blueprint *blueprint, int dir, struct plan *plan,
	       struct vitro_error *err);
