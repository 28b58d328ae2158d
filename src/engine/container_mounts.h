/* What the mounts of a container and of a pod have in common. */
#pragma once

#include "engine/sandbox_config.h"

#define SHM "/dev/shm"

/* The size of a tmpfs that only the memory limit is to bind. */
uint64_t tmpfs_room_of(uint64_t memory);
/* The image's accounts cannot be read from here, so a user's home is taken to be a usual one. */
const char *usual_home(const char *user);
/* Whether `path` could be given a mount, and is within none. */
bool lodging_lacks_mount(const struct lodging *lodging, const char *path);
int lodging_add_fitting(struct lodging *lodging, const struct tmpfs *like);
