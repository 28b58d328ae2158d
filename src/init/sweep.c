#include "init/sweep.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/lease.h"
#include "fs/remove.h"
#include "fs/walk.h"
#include "init/native/cgroup_setup.h"

/* Deleting this much takes a few milliseconds. */
#define SMALL_ENTRIES 500
#define SMALL_BLOCKS ((64 << 20) / S_BLKSIZE)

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

static bool is_large(int scratch, const char *id)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	blkcnt_t blocks = 0;
	size_t count = 0;

	if (walk_start(&walk, scratch, id) < 0)
		return false;
	while (walk_next(&walk, &entry) > 0)
		if (entry.event == WALK_ENTRY &&
		    (++count > SMALL_ENTRIES || (blocks += entry.st.st_blocks) > SMALL_BLOCKS))
			return true;
	return false;
}

/* The pins are among the files at the top, so its layers can be collected before it is gone. */
static void remove_top_files(int scratch, const char *id)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (walk_start(&walk, scratch, id) < 0)
		return;
	while (walk_next(&walk, &entry) > 0) {
		walk_skip(&walk);
		unlinkat(entry.dir, entry.name, 0);
	}
}

/* Returns 1. If it adds `id` to `deferred`, which may be NULL, the directory is still there. */
static int remove_or_defer(int scratch, const char *id, struct strlist *deferred)
{
	TRY(sweep_cgroups_of(scratch, id));
	if (deferred && is_large(scratch, id) && strlist_add(deferred, id) == 0)
		remove_top_files(scratch, id);
	else
		TRY(remove_tree(scratch, id));
	return 1;
}

/*
 * If several processes race, one wins the rename, and only it knows the new name. A deferred
 * directory stays locked.
 */
static int claim_and_remove(int scratch, const char *id, struct strlist *deferred)
{
	char new_id[ID_DIGITS + 1];
	int status;

	if (random_id(new_id) < 0 || id_lock(scratch, new_id) < 0)
		return -1;
	if (renameat(scratch, id, scratch, new_id) == 0)
		status = remove_or_defer(scratch, new_id, deferred);
	else if (errno == ENOSPC || errno == EDQUOT)
		/* Removing it in place frees space on a full disk. */
		status = remove_or_defer(scratch, id, NULL);
	else
		status = errno == ENOENT ? 0 : -1;
	if (!deferred || !strlist_has(deferred, new_id))
		id_unlock(scratch, new_id);
	return status;
}

/*
 * The child inherits the locks. If it is killed, the directories have no owner, and the next sweep
 * finishes the job.
 */
static void remove_in_background(int scratch, const struct strlist *ids)
{
	const pid_t pid = ids->count > 0 ? fork() : -1;

	if (pid > 0)
		return;
	if (pid == 0)
		close_other_fds(&scratch, 1);
	for (size_t i = 0; i < ids->count; i++) {
		remove_tree(scratch, ids->items[i]);
		id_unlock(scratch, ids->items[i]);
	}
	if (pid == 0)
		_exit(EXIT_SUCCESS);
}

void sweep_directory(int scratch, const char *id)
{
	AUTO_STRLIST struct strlist deferred = { 0 };

	claim_and_remove(scratch, id, &deferred);
	remove_in_background(scratch, &deferred);
}

int sweep_leftovers(int scratch, bool defers, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 }, deferred = { 0 };
	int status = 0;
	int count = 0;

	if (list_unowned(scratch, &ids) < 0)
		return error_from_errno(err, "cannot look for leftovers");
	for (size_t i = 0; i < ids.count; i++) {
		int swept = claim_and_remove(scratch, ids.items[i], defers ? &deferred : NULL);

		if (swept < 0)
			status = error_from_errno(err, "cannot remove the leftover %s",
						  ids.items[i]);
		count += swept > 0;
	}
	remove_in_background(scratch, &deferred);
	return status < 0 ? status : count;
}
