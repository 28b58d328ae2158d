/* The keeper's way to a sandbox that Docker, Podman or Kubernetes makes. */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher container_launcher;
