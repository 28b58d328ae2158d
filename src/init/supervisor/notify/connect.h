/*
 * Redirects a TCP connection to an allowed host, by connecting the caller's own socket to a relay
 * address. The socket keeps its options and its place in an epoll set. No port is taken from the
 * workload's servers, and no capability is needed.
 *
 * Docker's seccomp profile forbids pidfd_getfd(). There the relay address is written over the one
 * that the caller passed to connect(), and the call continues.
 *
 * No protection rests on this: the sandbox has no route, and the proxy checks each target itself.
 */
#pragma once

#include "init/supervisor/notify/task.h"

struct supervisor;

/* In a container, the memory of a process that is not dumpable cannot be opened any more. */
struct kept_memory {
	pid_t pid; /* 0 if the place is free */
	int fd;
};

#define KEPT_MEMORIES 128

/* Both return a result as in handlers.h. */
int connect_decide(struct supervisor *sup, struct task *task);
/* For a call that may make its process not dumpable. */
int connect_keep_memory(struct supervisor *sup, struct task *task);
