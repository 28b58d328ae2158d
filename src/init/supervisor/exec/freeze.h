/*
 * Stops the workload while its files are read, or while a directory is moved. A freeze lasts while
 * any request for one is open (see FRAME_FREEZE), the supervisor holds it, or
 * the sandbox is paused.
 *
 * Each thread is stopped with ptrace, which the workload does not notice and which works on every
 * engine. A process gets SIGSTOP only if the supervisor may not trace it.
 */
#pragma once

#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/event_loop.h"
#include "init/supervisor/dispatch.h"

struct frozen_process;
struct seized_thread;

struct freeze {
	LIST_HEAD(, freeze_request) requests;
	bool is_held;
	bool is_paused;	  /* by the user */
	bool is_complete; /* Every thread has stopped, or waits for a deferred call. */
	uint64_t began;
	uint64_t next_poll;
	struct seized_thread *seized;
	size_t seized_count;
	struct frozen_process *frozen; /* Parents come before their children. */
	size_t frozen_count;
	pid_t *writers; /* These workers change files, so they stop with the workload. */
	size_t writer_count;
};

int freeze_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		 struct vitro_error *err);
void freeze_watch(const struct supervisor *sup, struct loop *loop);
void freeze_step(struct supervisor *sup, const struct loop *loop);
/* Fails every request, and ends a pause. */
void freeze_cancel(struct supervisor *sup);

void freeze_hold(struct supervisor *sup);
/* Call it whenever a deferred call is answered, since that lets a thread run. */
void freeze_release(struct supervisor *sup);

void freeze_set_paused(struct supervisor *sup, bool is_paused);

bool freeze_is_on(const struct supervisor *sup);
/*
 * Sends SIGCONT to a process, or to a process group if `pid` is negative. During a freeze the
 * target is kept stopped, and gets the signal at the thaw.
 */
int continue_after_freeze(struct supervisor *sup, pid_t pid);

int freeze_add_writer(struct supervisor *sup, pid_t pid);
bool freeze_has_seized(const struct supervisor *sup, pid_t tid);
/* Takes a stop that wait() has reported, and returns whether a freeze caused it. */
bool freeze_claim_stop(struct supervisor *sup, pid_t pid);
/* Takes an exit that wait() has reported. Clears `usage` if the real parent will count it too. */
void freeze_reaped(struct supervisor *sup, pid_t pid, struct rusage *usage);
