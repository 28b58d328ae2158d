/*
 * The keeper's side of the proxy. Only the host makes requests, so one is always left waiting at
 * the supervisor for the workload's next connection. Each that comes gets a process of its own.
 */
#pragma once

#include "base/event_loop.h"
#include "proto/launch.h"
#include "proto/request.h"

/*
 * Further connections wait in the listen backlog for a while, and are then reset. Each takes four
 * of the supervisor's descriptors, whose hard limit may be 4096.
 */
#define PROXY_MAX_CONNECTIONS 512

struct proxy_listener {
	const struct network_plan *plan; /* NULL if the sandbox has no proxy */
	int control_fd;
	struct request waiting;
	int pipes[2]; /* from the workload, and to it */
	uint64_t resume_at;
	struct {
		pid_t pid;
		int pidfd;
	} connections[PROXY_MAX_CONNECTIONS];
	size_t count;
	pid_t secret_proxy; /* 0 if there are no bound secrets */
};

int proxy_listener_open(struct proxy_listener *proxy, const struct plan *plan, int control_fd,
			struct vitro_error *err);
void proxy_listener_watch(const struct proxy_listener *proxy, struct loop *loop);
void proxy_listener_step(struct proxy_listener *proxy, const struct loop *loop);
void proxy_listener_close(struct proxy_listener *proxy);
