/* What the image "host" must not show of this machine's /usr. */
#pragma once

#include "engine/submounts.h"
#include "proto/launch.h"

/*
 * Adds mounts that cover private settings, the credentials in package managers' settings, and the
 * hidden ones of `below`. `usr` is where /usr leads. No two of these mounts overlap.
 */
int host_secrets_cover(struct native_plan *plan, const char *usr, const struct submounts *below,
		       struct vitro_error *err);
