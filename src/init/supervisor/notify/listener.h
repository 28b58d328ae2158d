/*
 * Receives and answers the seccomp notifications of one command. A process can have only one
 * listener, so this serves both the calls that the supervisor handles and those that it observes.
 */
#pragma once

#include <linux/seccomp.h>

#include "base/event_loop.h"

struct command;
struct supervisor;

struct listener {
	int socket; /* -1 once the command's process has sent the listener, or has none to send */
	int fd;	    /* -1 before that, and once all of the command's processes have gone */
	size_t deferred_count;
};

void listener_watch(const struct command *command, struct loop *loop);
void listener_step(struct supervisor *sup, struct command *command, const struct loop *loop);
/* `result` is as in handlers.h. */
void listener_answer(struct command *command, const struct seccomp_notif *notification, int result);
/* Processes that outlive the command go on making watched calls, which must be answered. */
bool listener_is_needed(const struct listener *listener);
