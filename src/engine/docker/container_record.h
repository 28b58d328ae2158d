/*
 * The record that ties a sandbox to its container. It is a file in the sandbox's directory, named
 * after the engine.
 */
#pragma once

#include "engine/docker/dialect.h"
#include "proto/messages.h"

#define CONTAINER_PREFIX "vitro-"

struct container_record {
	char *reference; /* the image name that was passed to the engine */
	char *inspect;	 /* the JSON output of `image inspect` */
	bool is_cached;	 /* that output came from the cache, not from the engine */

	/*
	 * The remaining fields are set once the container may exist. Its mounts cannot change after
	 * that.
	 */
	bool has_container;
	struct container_mounts mounts;
	uint32_t share_count;
	struct strlist read_only_sources;

	uint32_t protocol; /* the PROTOCOL_VERSION of its supervisor, or 0 if that is unknown */
	bool is_upgraded;  /* its supervisor was added to a volume of another version */
	bool has_only_loopback; /* an earlier vitro gave an outbound container the engine's network
				 */
};

#define AUTO_CONTAINER_RECORD AUTO(container_record_release)

/* Returns 1, or 0 if the sandbox has no record. */
int container_record_load(struct container_record *record, const struct dialect *dialect, int dir,
			  struct vitro_error *err);
int container_record_save(const struct container_record *record, const struct dialect *dialect,
			  int dir, bool is_durable, struct vitro_error *err);
bool container_record_exists(const struct dialect *dialect, int dir);
void container_record_remove(const struct dialect *dialect, int dir);
void container_record_release(struct container_record *record);

struct container_name {
	char text[sizeof(CONTAINER_PREFIX) + 64];
};

struct container_name container_name(const char *sandbox_id);
/* Returns the id at the end of the name of one of vitro's containers, or NULL. */
const char *container_name_id(const char *name);
