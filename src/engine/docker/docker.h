/*
 * The docker and podman engines. They drive the user's own client, which brings contexts, remote
 * daemons and logins with it, and they call it only to make and to remove. A container's one
 * program is the supervisor, and all else passes through its stdin and stdout.
 */
#pragma once

#include "engine/engine.h"

extern const struct engine docker_engine;
extern const struct engine podman_engine;
