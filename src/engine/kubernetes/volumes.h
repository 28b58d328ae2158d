/* The writable places of a pod, and the user that they are for. */
#pragma once

#include <jansson.h>

#include "engine/sandbox_config.h"

/* Whom the pod's first process runs as. */
struct pod_user {
	bool is_named; /* otherwise it is the image's */
	uint32_t uid;
	uint32_t gid;
};

/* Only numbers can be given to a cluster. For a name it is root, who changes to that user inside.
 */
struct pod_user pod_user_of(const char *user);

int volumes_check(const struct blueprint *blueprint, struct vitro_error *err);
/* Adds them to a pod's `spec`, and to `lodging`. */
int volumes_add(json_t *spec, const struct blueprint *blueprint, bool needs_workdir,
		struct lodging *lodging);
