/* Plans a pod's writable volumes, and the user that it runs as. */
#pragma once

#include <jansson.h>

#include "engine/sandbox_config.h"

/* The user that the pod's first process runs as. */
struct pod_user {
	bool is_named; /* if false, the image's user applies */
	uint32_t uid;
	uint32_t gid;
};

/*
 * Kubernetes accepts only numeric IDs. For a user name, the pod starts as root and switches user
 * inside.
 */
struct pod_user pod_user_of(const char *user);

int volumes_check(const struct sandbox_config *config, struct vitro_error *err);
/* Adds the volumes to a pod's `spec` and to its container mounts. */
int volumes_add(json_t *spec, const struct sandbox_config *config, bool needs_workdir,
		struct container_mounts *mounts);
