/*
 * The system calls that the supervisor handles for every command. Each has a function that decides
 * at once, in the supervisor, or one that does the work, in a worker, or both.
 *
 * Another thread can change a call's path or descriptor after it has been looked at. So a call may
 * continue only if it would be harmless on any file. Otherwise a worker makes it, on the very file
 * that it has checked, and with the caller's rights.
 */
#pragma once

#include "init/seccomp/watched_calls.h"
#include "init/supervisor/notify/task.h"

struct supervisor;

/* A handler returns 0, a positive errno value, or one of these. All fit in an exit status. */
enum {
	CALL_CONTINUES = 250,
	CALL_OVER_DISK_LIMIT,
	CALL_NEEDS_WORKER,
	CALL_NEEDS_FREEZE, /* another worker is to go on once the workload has stopped */
	CALL_IS_HELD,	   /* the handler answers later */
};

int fallocate_decide(struct supervisor *sup, struct task *task);
int fallocate_work(struct supervisor *sup, struct task *task);

int chmod_work(const struct supervisor *sup, struct task *task, const struct watched_call *call);

int rename_decide(const struct supervisor *sup, struct task *task, const struct watched_call *call);
int rename_work(struct supervisor *sup, struct task *task, const struct watched_call *call);
