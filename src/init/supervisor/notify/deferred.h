/*
 * Queues the calls that need a worker. One worker runs at a time, so a workload cannot multiply
 * them, and no two take the same disk space or move the same directory. It runs in its command's
 * cgroups, and its exit status is the answer.
 */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

struct command;
struct copy_up_record;
struct supervisor;

struct deferred_calls {
	STAILQ_HEAD(, deferred_call) queue;
	pid_t worker;			/* serves the first call; 0 if none does */
	uint64_t freeze_deadline;	/* 0 unless the first call waits for the workload to stop */
	struct copy_up_record *copy_up; /* memory that is shared with the workers */
	unsigned undo_count;		/* workers that were started to undo the first call */
};

void deferred_add(struct supervisor *sup, struct command *command,
		  const struct seccomp_notif *notification);
/* Returns whether the thread waits for an answer, and so cannot run. */
bool deferred_has_thread(const struct deferred_calls *calls, pid_t tid);
void deferred_step(struct supervisor *sup);
void deferred_reaped(struct supervisor *sup, pid_t pid, int status);
