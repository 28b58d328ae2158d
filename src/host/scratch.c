#include "host/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/lease.h"
#include "base/walk.h"
#include "host/helper.h"
#include "host/home.h"

int random_id(char id[ID_DIGITS + 1])
{
	uint8_t bytes[ID_DIGITS / 2];

	if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof(bytes), 0)) != sizeof(bytes))
		return -1;
	for (size_t i = 0; i < ID_DIGITS; i++)
		id[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 * 4)) & 15];
	id[ID_DIGITS] = '\0';
	return 0;
}

static int try_create(struct scratch *scratch)
{
	close_fd(&scratch->dir);
	close_fd(&scratch->lease);
	TRY(random_id(scratch->id));
	TRY(mkdirat(scratch->parent, scratch->id, 0700));
	TRY(scratch->dir =
		    openat(scratch->parent, scratch->id, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	TRY(scratch->lease = lease_open(scratch->dir));
	return lease_take(scratch->lease, LEASE_FILES, false);
}

int scratch_create(struct scratch *scratch, struct vitro_error *err)
{
	int parent = home_open(SCRATCH_PART, err);

	TRY(parent);
	scratch->parent = parent;
	/* Until it has its lease, a new folder looks like a leftover, and a sweep may take it. */
	for (int tries = 0; tries < 32; tries++) {
		if (try_create(scratch) == 0)
			return 0;
		if (errno != EAGAIN && errno != ENOENT)
			break;
	}
	return error_from_errno(err, "cannot make a folder in vitro's home");
}

void scratch_release(struct scratch *scratch)
{
	close_fd(&scratch->lease);
	close_fd(&scratch->dir);
	close_fd(&scratch->parent);
}

int scratch_discard(int dir, const char *name, struct vitro_error *err)
{
	AUTO_CLOSE int parent = home_open(SCRATCH_PART, err);
	char id[ID_DIGITS + 1];

	TRY(parent);
	if (random_id(id) < 0 || renameat(dir, name, parent, id) < 0)
		return error_from_path(err, "cannot remove %s", name);
	return 0;
}

static bool has_leftovers(int parent)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;

	if (walk_start(&walk, parent, ".") < 0)
		return true;
	while (walk_next(&walk, &entry) > 0) {
		char path[NAME_MAX + sizeof("/" LEASE_FILE)];
		AUTO_CLOSE int lease = -1;

		walk_skip(&walk);
		snprintf(path, sizeof(path), "%s/" LEASE_FILE, entry.name);
		lease = openat(parent, path, O_RDWR | O_CLOEXEC);
		if (S_ISDIR(entry.st.st_mode) && (lease < 0 || !lease_is_taken(lease, LEASE_FILES)))
			return true;
	}
	return false;
}

int scratch_sweep(struct vitro_error *err)
{
	AUTO_CLOSE int parent = home_open(SCRATCH_PART, err);
	AUTO_HELPER struct helper helper = HELPER_INIT;

	TRY(parent);
	if (!has_leftovers(parent))
		return 0;
	TRY(chore_start(&helper, CHORE_SWEEP, &parent, 1, err));
	return chore_wait(&helper, err);
}
