#include "host/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/helper.h"
#include "host/home.h"

static int make_directory(struct scratch *scratch)
{
	TRY(mkdirat(scratch->parent, scratch->id, 0700));
	TRY(scratch->dir =
		    openat(scratch->parent, scratch->id, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	TRY(scratch->lease = lease_create(scratch->dir));
	return lease_take(scratch->lease, LEASE_FILES);
}

int scratch_create(struct scratch *scratch, struct vitro_error *err)
{
	int parent = home_open(SCRATCH_PART, err);
	int status = -1;

	TRY(parent);
	scratch->parent = parent;
	if (random_id(scratch->id) == 0 && id_lock(parent, scratch->id) == 0) {
		status = make_directory(scratch);
		id_unlock(parent, scratch->id);
	}
	return status < 0 ? error_from_errno(err,
					     "cannot create a directory in vitro's data directory")
			  : 0;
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

static int sweep(enum helper_task_kind kind, struct vitro_error *err)
{
	AUTO_CLOSE int parent = home_open(SCRATCH_PART, err);
	AUTO_HELPER struct helper helper = HELPER_INIT;
	AUTO_STRLIST struct strlist ids = { 0 };

	TRY(parent);
	if (list_unowned(parent, &ids) == 0 && ids.count == 0)
		return 0;
	TRY(helper_task_start(&helper, kind, &parent, 1, err));
	return helper_task_wait(&helper, err);
}

int scratch_sweep(struct vitro_error *err)
{
	return sweep(HELPER_TASK_SWEEP, err);
}

int scratch_sweep_deferring(struct vitro_error *err)
{
	return sweep(HELPER_TASK_SWEEP_DEFERRING, err);
}

void scratch_sweep_in_background(void)
{
	sweep(HELPER_TASK_SWEEP_DETACHED, NULL);
}
