/* A container's mounts: as flags for the engine, and as its supervisor is to think of them. */
#pragma once

#include "engine/docker/cache.h"
#include "engine/docker/container_record.h"
#include "engine/sandbox_config.h"

/* Adds the flags to `line`, and fills in the berth. */
int mounts_plan(const struct dialect *dialect, const struct notes *notes,
		const struct blueprint *blueprint, const struct strlist *image_volumes,
		struct berth *berth, struct strlist *line, struct vitro_error *err);
/* For a container whose supervisor cannot write the engine's. The engine must be on this machine.
 */
int mounts_add_hosts_file(const struct dialect *dialect, const struct blueprint *blueprint,
			  struct berth *berth, struct strlist *line, struct vitro_error *err);
/* A container keeps the mounts that it was made with. Fails if they no longer fit. */
int mounts_check_again(const struct dialect *dialect, const struct blueprint *blueprint,
		       const struct berth *berth, struct vitro_error *err);
/* Tells the supervisor of the mounts that now lie below the writable binds. */
int mounts_add_brought(const struct blueprint *blueprint, struct lodging *lodging,
		       struct vitro_error *err);
