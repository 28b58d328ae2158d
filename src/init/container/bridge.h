/* The keeper's launcher for a sandbox that Docker, Podman or Kubernetes creates. */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher container_launcher;
