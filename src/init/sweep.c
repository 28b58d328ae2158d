#include "init/sweep.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/lease.h"
#include "base/remove.h"
#include "base/walk.h"
#include "init/native/cgroups.h"

int sweep_cgroups(int lease)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct cgroup_place place = { 0 };
	int status;

	if (lseek(lease, 0, SEEK_SET) < 0 || read_to_end(lease, 1U << 16, &bytes) < 0)
		return -1;
	/* A record that was cut short was cut before any cgroup was made. */
	if (wire_decode(cgroup_place_codec, &place, bytes.data, bytes.size) < 0)
		return errno == EPROTO ? 0 : -1;
	status = cgroups_remove(&place);
	wire_free(cgroup_place_codec, &place);
	return status;
}

int sweep_folder(int parent, const char *name, int dir)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;

	/* The lease goes last, so that nobody else starts on the same files. */
	TRY(walk_start(&walk, dir, "."));
	while (walk_next(&walk, &entry) > 0) {
		walk_skip(&walk);
		if (strcmp(entry.name, LEASE_FILE) != 0)
			TRY(remove_tree(dir, entry.name));
	}
	unlinkat(dir, LEASE_FILE, 0);
	return unlinkat(parent, name, AT_REMOVEDIR) == 0 ? 0 : remove_tree(parent, name);
}

/* Returns whether it was a leftover. */
static int sweep_one(int scratch, const char *name)
{
	AUTO_CLOSE int dir = openat(scratch, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int lease = dir < 0 ? -1 : lease_open(dir);

	if (lease < 0 && errno == ENOENT)
		return 0;
	/* With the disk full a lease cannot be made, so nobody can be holding one. */
	if (lease < 0)
		return errno != ENOSPC && errno != EDQUOT ? -1
		       : remove_tree(scratch, name) < 0	  ? -1
							  : 1;
	if (lease_take(lease, LEASE_FILES, false) < 0)
		return errno == EAGAIN || errno == ENOENT ? 0 : -1;
	/* It may have been renamed into use between the listing and the lease. */
	if (faccessat(scratch, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return sweep_cgroups(lease) < 0 || sweep_folder(scratch, name, dir) < 0 ? -1 : 1;
}

int sweep_leftovers(int scratch, struct vitro_error *err)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;
	int status = 0;
	int count = 0;

	if (walk_start(&walk, scratch, ".") < 0)
		return error_from_errno(err, "cannot look for leftovers");
	while (walk_next(&walk, &entry) > 0) {
		int swept = S_ISDIR(entry.st.st_mode) ? sweep_one(scratch, entry.name) : 0;

		walk_skip(&walk);
		if (swept < 0)
			status = error_from_errno(err, "cannot remove the leftover %s", entry.name);
		count += swept > 0;
	}
	return status < 0 ? status : count;
}
