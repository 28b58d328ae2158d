/*
 * The process that becomes a command's program. It is made in two steps, so that the costly one
 * can be taken before anyone is waiting: first all that is the same for every command (cgroup,
 * limits, filter), and then the job (streams, user, directory, exec).
 */
#pragma once

#include "base/frame.h"
#include "init/supervisor/limits/cgroup.h"

struct shared_page;
struct supervisor;

struct child {
	pid_t pid;
	int channel;	     /* closes at the exec, or brings the reason why there was none */
	int listener_socket; /* brings its seccomp listener, if it gets one */
	uint64_t tag;
	struct command_cgroup cgroup;
	struct shared_page *shared_page; /* borrowed */
};

/* `shared_page` is NULL, unless the command is observed or runs without ASLR. */
int child_prepare(struct supervisor *sup, struct child *child, struct shared_page *shared_page,
		  struct vitro_error *err);
/* `spawn` is the request's frame. `streams` stay the caller's. */
int child_launch(struct supervisor *sup, const struct child *child, const struct frame *spawn,
		 const int streams[3]);
/* Returns whether the exec succeeded. Call it once the channel is readable. */
bool child_has_execed(const struct child *child);
/*
 * Returns 0 if the program ran, 1 with its exit status if it could not be executed, or an error if
 * vitro itself failed.
 */
int child_report(const struct child *child, struct termination *termination,
		 struct vitro_error *err);
/* Kills a child that has no job, and waits for it. */
void child_discard(struct supervisor *sup, struct child *child);
/* Fails while its cgroup still has processes. */
int child_release(struct supervisor *sup, struct child *child);
