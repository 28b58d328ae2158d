#include "init/helper_task.h"

#include <sched.h>

#include "base/clock.h"
#include "init/implicit_directories.h"
#include "init/measure.h"
#include "init/snapshot_tasks.h"
#include "init/sweep.h"
#include "init/unpack.h"
#include "init/userns.h"
#include "proto/request.h"

static int enter_namespace(const struct helper_task *task, struct vitro_error *err)
{
	const struct id_maps *ids = &task->ids;
	AUTO_CLOSE int userns = -1;

	if (ids->privileged && task->kind != HELPER_TASK_SNAPSHOT)
		return 0;
	TRY(userns = userns_create(ids, err));
	if (setns(userns, CLONE_NEWUSER) < 0)
		return error_from_errno(err, "cannot enter a user namespace");
	return userns_take_root(ids, err);
}

static int sweep_detached(int scratch, struct vitro_error *err)
{
	const pid_t pid = fork();

	if (pid != 0)
		return pid < 0 ? error_from_errno(err, "cannot start a sweep") : 0;
	close(FD_KEEPER_CONN);
	_exit(sweep_leftovers(scratch, false, NULL) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int run_task(const struct helper_task *task, struct tree_sizes *sizes,
		    struct vitro_error *err)
{
	int status = enter_namespace(task, err);

	/* Where there can be no namespace, no sandbox has made files of other owners either. */
	if (task->kind == HELPER_TASK_SWEEP || task->kind == HELPER_TASK_SWEEP_DEFERRING)
		return sweep_leftovers(FD_KEEPER_CONN + 1, task->kind != HELPER_TASK_SWEEP, err);
	if (task->kind == HELPER_TASK_MEASURE)
		return measure_trees(FD_KEEPER_CONN + 1, &task->paths, sizes, err);
	if (task->kind == HELPER_TASK_SWEEP_DETACHED)
		return sweep_detached(FD_KEEPER_CONN + 1, err);
	TRY(status);
	if (task->kind == HELPER_TASK_CHECKSUM)
		return checksum_layer(FD_KEEPER_CONN + 1, err);
	if (task->kind == HELPER_TASK_INHERIT)
		return inherit_directories(FD_KEEPER_CONN + 1, err);
	if (task->kind == HELPER_TASK_SNAPSHOT)
		return write_snapshot_layer(FD_KEEPER_CONN + 1, err);
	if (task->kind == HELPER_TASK_MOVE_UPPERS)
		return move_uppers(FD_KEEPER_CONN + 1, FD_KEEPER_CONN + 2, err);
	return unpack_layer(FD_KEEPER_CONN + 1, FD_KEEPER_CONN + 2, err);
}

int helper_task_main(void)
{
	AUTO_REQUEST struct request keeper_conn = { .request_fd = FD_KEEPER_CONN };
	struct helper_task task = { 0 };
	struct tree_sizes sizes = { 0 };
	struct vitro_error err;
	struct frame frame;
	int status;

	if (inbox_wait(&keeper_conn.inbox, FD_KEEPER_CONN, NEVER, &frame) < 0 ||
	    frame_decode(&frame, helper_task_codec, &task) < 0)
		return EXIT_FAILURE;
	status = run_task(&task, &sizes, &err);
	if (task.kind == HELPER_TASK_MEASURE)
		answer_send(FD_KEEPER_CONN, status, tree_sizes_codec, &sizes, &err);
	else
		answer_send(FD_KEEPER_CONN, status, number_codec, &status, &err);
	wire_free(tree_sizes_codec, &sizes);
	wire_free(helper_task_codec, &task);
	return EXIT_SUCCESS;
}
