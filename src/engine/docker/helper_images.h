/*
 * Builds the images that stand in for `host` and for --rootfs. Each is named after a hash of its
 * content.
 */
#pragma once

#include "engine/docker/cache.h"
#include "engine/docker/client.h"
#include "engine/sandbox_config.h"

#define HELPER_IMAGE_PREFIX "localhost/vitro-helper:"

bool is_helper_image(const char *reference);

int helper_image_name(const struct sandbox_config *config, int dir, char **name,
		      struct vitro_error *err);
/* `dir` must have room for a copy of the root directory. */
int helper_image_import(const struct client *client, const struct engine_cache *cache,
			const struct sandbox_config *config, const char *name, int dir,
			struct vitro_error *err);
