/* Masks the secrets in this machine's /usr, so that the image "host" does not expose them. */
#pragma once

#include "engine/submounts.h"
#include "proto/launch.h"

/*
 * Adds mounts that mask private configuration, credentials in package manager configuration, and
 * the hidden mounts in `below`. `usr` is the real path of /usr. The added mounts never overlap.
 */
int host_secrets_mask(struct native_plan *plan, const char *usr, const struct submounts *below,
		      struct vitro_error *err);
