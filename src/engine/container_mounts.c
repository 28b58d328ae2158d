#include "engine/container_mounts.h"

#include <string.h>

#include "fs/path.h"

/* Memory that a full tmpfs leaves free under the limit, so that the supervisor can still run. */
#define HEADROOM (UINT64_C(4) << 20)

uint64_t tmpfs_default_size(uint64_t memory)
{
	return memory > 2 * HEADROOM ? memory - HEADROOM : memory / 2;
}

const char *guess_home(const char *user)
{
	const size_t length = user ? strcspn(user, ":") : 0;

	if (length == 0 || strspn(user, "0") == length ||
	    (length == strlen("root") && strncmp(user, "root", length) == 0))
		return "/root";
	return "/home";
}

bool container_mounts_can_add(const struct container_mounts *mounts, const char *path)
{
	return strcmp(path, "/") != 0 && !path_is_within_any(path, &mounts->foreign) &&
	       !path_is_within_any(path, &mounts->tmpfs) &&
	       !path_is_within_any(path, &mounts->volumes);
}

int container_mounts_add_permissions(struct container_mounts *mounts, const struct tmpfs *like)
{
	struct mount_fixup *fixup = ARRAY_ADD(mounts->fixups, mounts->fixup_count);

	if (fixup)
		*fixup = (struct mount_fixup){ strdup(like->target), like->mode, like->uid,
					       like->gid };
	return fixup && fixup->path ? 0 : -1;
}
