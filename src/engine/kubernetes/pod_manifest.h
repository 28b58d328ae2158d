/* Builds pod manifests. They never contain the command, its environment or a secret. */
#pragma once

#include <jansson.h>

#include "engine/engine.h"

/* The sandbox ID is an annotation, because it is too long for a label. */
#define ID_ANNOTATION "vitro.id"

/* The inputs to a manifest other than the sandbox config. */
struct pod_params {
	const char *name;
	const char *id; /* the ID of the pod's state directory */
	const char *owner;
	const char *program; /* the supervisor's path in the pod */
	enum pull_policy pull;
	bool needs_workdir; /* mount a volume there, because it could not be created in the image */
};

/* Rejects the options that a pod cannot support, and names them in the error. */
int manifest_check(const struct sandbox_config *config, struct vitro_error *err);
/* Both return NULL if memory ran out. manifest_of_sandbox() also fills in the container mounts. */
json_t *manifest_of_sandbox(const struct sandbox_config *config, const struct pod_params *params,
			    struct container_mounts *mounts);
json_t *manifest_of_listener(const struct sandbox_config *config, const struct pod_params *params);
