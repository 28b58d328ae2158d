/*
 * Delivers the supervisor to containers in a volume that is named after its hash. This also works
 * with a remote daemon, and with an image that contains no programs.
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
 * Returns where a sandbox mounts the volume. The engine creates /dev, so the path is not among the
 * sandbox's files. The name must be unpredictable, or an image could use a volume and a symbolic
 * link to put another program there.
 */
struct supervisor_directory supervisor_directory(const char *sandbox_id);
/*
 * Adds the flag that mounts the volume. `target` must be unpredictable, because the engine fills an
 * empty volume with what the image has at that path.
 */
int supervisor_volume_mount(const struct dialect *dialect, const struct engine_cache *cache,
			    const char *target, bool is_writable, struct strlist *line);

/*
 * Installs the supervisor if it is missing. `image` may be any image that the engine has, and
 * `sandbox_id` names the temporary container.
 */
int supervisor_volume_ensure(const struct client *client, const struct engine_cache *cache,
			     const char *image, const char *sandbox_id, struct vitro_error *err);
/* Reinstalls the supervisor in a volume that turned out to lack it. */
int supervisor_volume_repair(const struct client *client, const struct engine_cache *cache,
			     const char *image, const char *sandbox_id, struct vitro_error *err);
/*
 * Makes a stopped container run this build's supervisor from its next start. Does nothing if the
 * container is gone.
 *
 * A container's mounts and entry point cannot change, and a new container would lose track of which
 * files have changed. So the supervisor is added to the volume that the container already has, with
 * a symbolic link that is named after the container's mount point. Other containers and other
 * versions of vitro share that volume. The added program therefore takes over the entry point only
 * to follow such a link, or else to run the volume's original (init/container/select_supervisor.c).
 */
int supervisor_volume_upgrade(const struct client *client, const char *image,
			      const char *sandbox_id, struct vitro_error *err);
