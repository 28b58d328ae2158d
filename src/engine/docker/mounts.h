/*
 * Plans a container's mounts, both as flags for the engine and as a description for the supervisor.
 */
#pragma once

#include "engine/docker/cache.h"
#include "engine/docker/container_record.h"
#include "engine/sandbox_config.h"

/* Adds the flags to `line`, and fills in the container record. */
int mounts_plan(const struct dialect *dialect, const struct engine_cache *cache,
		const struct sandbox_config *config, int dir, const struct strlist *image_volumes,
		struct container_record *record, struct strlist *line, struct vitro_error *err);
/*
 * Mounts /etc/hosts, for a container whose supervisor cannot overwrite the engine's copy. The
 * engine must run on this machine.
 */
int mounts_add_name_files(const struct dialect *dialect, const struct sandbox_config *config,
			  struct container_record *record, struct strlist *line,
			  struct vitro_error *err);
/* A container keeps the mounts that it was created with. Fails if they no longer match the host. */
int mounts_check_restart(const struct dialect *dialect, const struct sandbox_config *config,
			 const struct container_record *record, struct vitro_error *err);
/* Lists for the supervisor the current submounts of the writable bind mounts. */
int mounts_add_submounts(const struct sandbox_config *config, struct container_mounts *mounts,
			 struct vitro_error *err);
