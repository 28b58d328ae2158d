/*
 * The supervisor reaches a container in a volume that is named after its hash. That works on a
 * remote daemon too, and with an image that has no program at all.
 */
#pragma once

#include "engine/docker/cache.h"
#include "engine/docker/client.h"

#define VOLUME_PREFIX "vitro-init-"
#define INSTALLER_PREFIX "vitro-install-"

struct volume_name {
	char text[sizeof(VOLUME_PREFIX) + 16];
};

struct volume_name supervisor_volume_name(void);

struct supervisor_directory {
	char text[32];
};

/*
 * Where a sandbox has it. The engine makes /dev, so that is no part of the sandbox's files. No
 * image can foresee the name, or a volume and a link of the image's could put another program
 * there.
 */
struct supervisor_directory supervisor_directory(const char *sandbox_id);
/*
 * Adds the flag that mounts the volume. No image may be able to foresee `target`, since an engine
 * fills an empty volume with what the image has there.
 */
int supervisor_volume_mount(const struct dialect *dialect, const struct notes *notes,
			    const char *target, bool is_writable, struct strlist *line);

/* `image` is any that the engine has. `sandbox_id` names the container that an install needs. */
int supervisor_volume_provide(const struct client *client, const struct notes *notes,
			      const char *image, const char *sandbox_id, struct vitro_error *err);
/* For a volume that has turned out to lack the supervisor. */
int supervisor_volume_repair(const struct client *client, const struct notes *notes,
			     const char *image, const char *sandbox_id, struct vitro_error *err);
