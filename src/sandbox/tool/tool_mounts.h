/* Adds the read-only mounts that make up a tool, and hides the credentials inside them. */
#pragma once

#include "engine/sandbox_config.h"

/* Whether `path` lies in the directories that the image "host" takes from this machine. */
bool is_system_path(const char *path);
/* Whether the sandbox has `path`, as it is on this machine, through a mount or the image "host". */
bool tool_is_visible(const struct sandbox_config *config, const char *path);

/*
 * Mounts what `path` resolves to at `path`. With `hides_private`, entries that other users may not
 * read count as credentials too.
 */
int tool_mount(struct sandbox_config *config, const char *path, bool hides_private,
	       struct vitro_error *err);
/* Mounts a file with this text at `path`, unless another mount is there. */
int tool_mount_text(struct sandbox_config *config, const char *path, const char *text,
		    struct vitro_error *err);
/* Mounts a directory at `directory` that holds only the symbolic link `name`, to `target`. */
int tool_mount_link(struct sandbox_config *config, const char *directory, const char *name,
		    const char *target, struct vitro_error *err);

void tool_unmount_all(struct sandbox_config *config);
/* Fails if a tool has gained a credential that no mask covers. */
int tool_check_masks(const struct sandbox_config *config, struct vitro_error *err);
