/*
 * The docker and podman engines. They run the user's own client, so its contexts, remote daemons
 * and credentials work, and they call it only to create and remove things. The supervisor is a
 * container's only program, and everything else passes through its stdin and stdout.
 */
#pragma once

#include "engine/engine.h"

extern const struct engine docker_engine;
extern const struct engine podman_engine;
