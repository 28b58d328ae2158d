/*
 * The process that becomes a command's program. It is made in two steps, so that the costly one
 * can be taken before anyone is waiting: first all that is the same for every command (cgroup,
 * limits, filter), and then the job (streams, user, directory, exec).
 */
#pragma once

#include "base/frame.h"
#include "init/supervisor/limits/cgroup.h"

struct slate;
struct supervisor;

struct child {
	pid_t pid;
	int channel; /* closes at the exec, or brings the reason why there was none */
	uint64_t tag;
	struct cell cell;
	struct slate *slate; /* borrowed */
};

/* `slate` is NULL, unless the child is made for one command that needs more than the others. */
int child_prepare(struct supervisor *sup, struct child *child, struct slate *slate,
		  struct vitro_error *err);
/* `spawn` is the request's frame. `streams` stay the caller's. */
int child_launch(struct supervisor *sup, const struct child *child, const struct frame *spawn,
		 const int streams[3]);
/* Once the channel is readable: whether that is because the exec succeeded. */
bool child_has_execed(const struct child *child);
/* 1 if the program was not run, and `ending` says why; 0 if it was; or vitro's own failure. */
int child_report(const struct child *child, struct ending *ending, struct vitro_error *err);
/* Kills a child that has no job, and waits for it. */
void child_dismiss(struct supervisor *sup, struct child *child);
/* Fails while its cgroup still has processes. */
int child_release(struct supervisor *sup, struct child *child);
