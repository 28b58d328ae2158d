/* What ties a sandbox to its container: a file in the sandbox's directory, named after the engine.
 */
#pragma once

#include "engine/docker/dialect.h"
#include "proto/messages.h"

#define CONTAINER_PREFIX "vitro-"

struct berth {
	char *reference;    /* of the image, as the engine was asked for it */
	char *portrait;	    /* what `image inspect` said */
	bool is_from_notes; /* as opposed to what the engine has just said */

	/* The rest is known once the container may exist. An engine cannot change it. */
	bool has_container;
	struct lodging lodging;
	uint32_t share_count;
	struct strlist read_only_sources;
};

#define AUTO_BERTH AUTO(berth_release)

/* Returns 1, or 0 if there is none. */
int berth_load(struct berth *berth, const struct dialect *dialect, int dir,
	       struct vitro_error *err);
int berth_save(const struct berth *berth, const struct dialect *dialect, int dir, bool is_lasting,
	       struct vitro_error *err);
bool berth_exists(const struct dialect *dialect, int dir);
void berth_remove(const struct dialect *dialect, int dir);
void berth_release(struct berth *berth);

struct container_name {
	char text[sizeof(CONTAINER_PREFIX) + 64];
};

struct container_name container_name(const char *sandbox_id);
