#include "engine/container_mounts.h"

#include <string.h>

#include "fs/path.h"

/* Memory that a full tmpfs leaves free under the limit, so that the supervisor can still run. */
#define HEADROOM (UINT64_C(4) << 20)

uint64_t tmpfs_room_of(uint64_t memory)
{
	return memory > 2 * HEADROOM ? memory - HEADROOM : memory / 2;
}

const char *usual_home(const char *user)
{
	const size_t length = user ? strcspn(user, ":") : 0;

	if (length == 0 || strspn(user, "0") == length ||
	    (length == strlen("root") && strncmp(user, "root", length) == 0))
		return "/root";
	return "/home";
}

bool container_mounts_can_add(const struct lodging *lodging, const char *path)
{
	return strcmp(path, "/") != 0 && !path_is_within_any(path, &lodging->foreign) &&
	       !path_is_within_any(path, &lodging->tmpfs) &&
	       !path_is_within_any(path, &lodging->volumes);
}

int container_mounts_add_permissions(struct lodging *lodging, const struct tmpfs *like)
{
	struct fitting *fitting = ARRAY_ADD(lodging->fittings, lodging->fitting_count);

	if (fitting)
		*fitting =
			(struct fitting){ strdup(like->target), like->mode, like->uid, like->gid };
	return fitting && fitting->path ? 0 : -1;
}
