/*
 * Holds the workload still while its files are read. It uses SIGSTOP, since that is what every
 * engine has: a container's cgroup is read-only from inside, and holds the supervisor too.
 * A freeze lasts while any request for one is open. See FRAME_FREEZE.
 */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "base/event_loop.h"
#include "init/supervisor/dispatch.h"

struct frozen_process;

struct freeze {
	LIST_HEAD(, freeze_request) requests;
	bool is_complete; /* every process has stopped */
	uint64_t began;
	uint64_t next_poll;
	struct frozen_process *frozen; /* parents first */
	size_t frozen_count;
	pid_t *writers; /* the workers that change files, which stop with the workload */
	size_t writer_count;
};

int freeze_start(struct supervisor *sup, struct call *call, const struct frame *frame,
		 struct vitro_error *err);
void freeze_watch(const struct supervisor *sup, struct loop *loop);
void freeze_step(struct supervisor *sup, const struct loop *loop);
/* Thaws the workload, and fails every request. */
void freeze_cancel(struct supervisor *sup);

bool freeze_is_on(const struct supervisor *sup);
/* Whether the freeze has stopped this process. */
bool freeze_has(const struct supervisor *sup, pid_t pid);
/* Sends SIGCONT. During a freeze it sends SIGSTOP, and SIGCONT at the thaw. `pid` is kill()'s. */
int continue_after_freeze(struct supervisor *sup, pid_t pid);

int freeze_add_writer(struct supervisor *sup, pid_t pid);
void freeze_reaped(struct supervisor *sup, pid_t pid);
