#include "init/sweep.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "fs/lease.h"
#include "fs/remove.h"
#include "init/native/cgroup_setup.h"

int sweep_cgroups(int lease)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct cgroup_location place = { 0 };
	int status;

	if (lseek(lease, 0, SEEK_SET) < 0 || read_to_end(lease, 1U << 16, &bytes) < 0)
		return -1;
	/* A record that was cut short was cut before any cgroup was made. */
	if (wire_decode_stored(cgroup_location_codec, &place, bytes.data, bytes.size) < 0)
		return errno == EPROTO ? 0 : -1;
	status = cgroups_remove(&place);
	wire_free(cgroup_location_codec, &place);
	return status;
}

static int sweep_cgroups_of(int scratch, const char *id)
{
	AUTO_CLOSE int dir = openat(scratch, id, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int lease = dir < 0 ? -1 : lease_open(dir);

	if (lease < 0)
		return errno == ENOENT ? 0 : -1;
	return sweep_cgroups(lease);
}

static int remove_with_cgroups(int scratch, const char *id)
{
	return sweep_cgroups_of(scratch, id) < 0 || remove_tree(scratch, id) < 0 ? -1 : 1;
}

/* If several processes race, one wins the rename, and only it knows the new name. */
int sweep_directory(int scratch, const char *id)
{
	char new_id[ID_DIGITS + 1];
	int status;

	if (random_id(new_id) < 0 || id_lock(scratch, new_id) < 0)
		return -1;
	if (renameat(scratch, id, scratch, new_id) == 0)
		status = remove_with_cgroups(scratch, new_id);
	else if (errno == ENOSPC || errno == EDQUOT)
		status = remove_with_cgroups(
			scratch, id); /* removing it in place frees space on a full disk */
	else
		status = errno == ENOENT ? 0 : -1;
	id_unlock(scratch, new_id);
	return status;
}

int sweep_leftovers(int scratch, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	int status = 0;
	int count = 0;

	if (list_unowned(scratch, &ids) < 0)
		return error_from_errno(err, "cannot look for leftovers");
	for (size_t i = 0; i < ids.count; i++) {
		int swept = sweep_directory(scratch, ids.items[i]);

		if (swept < 0)
			status = error_from_errno(err, "cannot remove the leftover %s",
						  ids.items[i]);
		count += swept > 0;
	}
	return status < 0 ? status : count;
}
