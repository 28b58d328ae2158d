/* Mount helpers that the container engines and the Kubernetes engine share. */
#pragma once

#include "engine/sandbox_config.h"

/* Returns the size for a tmpfs that should be bounded only by the memory limit. */
uint64_t tmpfs_default_size(uint64_t memory);
/*
 * Guesses the user's home directory, because the image's /etc/passwd cannot be read from the host.
 */
const char *guess_home(const char *user);
/* Returns whether `path` can be a mount point and is not already inside a mount. */
bool container_mounts_can_add(const struct container_mounts *mounts, const char *path);
int container_mounts_add_permissions(struct container_mounts *mounts, const struct tmpfs *like);
