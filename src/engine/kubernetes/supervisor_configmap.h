/* The supervisor reaches a pod in a ConfigMap that is named after its hash. */
#pragma once

#include "engine/docker/supervisor_volume.h"
#include "engine/kubernetes/kubectl.h"

/* Makes it, or checks that the one that exists holds this very program and cannot change. */
int supervisor_map_provide(struct kubectl *kubectl, const char *owner, struct vitro_error *err);
