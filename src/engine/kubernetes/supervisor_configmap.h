/* Delivers the supervisor to pods in a ConfigMap that is named after its hash. */
#pragma once

#include "engine/docker/supervisor_volume.h"
#include "engine/kubernetes/kubectl.h"

/*
 * Creates the ConfigMap, or checks that the existing one is immutable and holds this exact program.
 */
int supervisor_configmap_ensure(struct kubectl *kubectl, const char *owner,
				struct vitro_error *err);
