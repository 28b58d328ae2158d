/* What a pod is made of. Neither the command, nor its environment, nor a secret is part of it. */
#pragma once

#include <jansson.h>

#include "engine/engine.h"

/* A label is too short for it. */
#define ID_ANNOTATION "vitro.id"

/* What a manifest takes besides the blueprint. */
struct pod_order {
	const char *name;
	const char *id; /* of the directory that stands for it */
	const char *owner;
	const char *program; /* where the supervisor is to be */
	enum pull_policy pull;
	bool needs_workdir; /* as a volume, since it could not be made in the image */
};

/* Refuses by name what a pod cannot have. */
int manifest_check(const struct blueprint *blueprint, struct vitro_error *err);
/* Both give NULL if memory ran out. The first tells `lodging` of the pod's mounts. */
json_t *manifest_of_sandbox(const struct blueprint *blueprint, const struct pod_order *order,
			    struct lodging *lodging);
json_t *manifest_of_listener(const struct blueprint *blueprint, const struct pod_order *order);
