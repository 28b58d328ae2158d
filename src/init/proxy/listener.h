/*
 * The keeper's side of the proxy. Only the host makes requests, so one is always left waiting at
 * the supervisor for the workload's next connection. Each that comes gets a process of its own.
 */
#pragma once

#include "base/event_loop.h"
#include "proto/launch.h"
#include "proto/request.h"

/* Further connections wait in the listen backlog. */
#define GATE_WIDTH 256

struct gate {
	const struct network_plan *plan; /* NULL if the sandbox has no proxy */
	int door;
	struct request waiting;
	int pipes[2]; /* from the workload, and to it */
	uint64_t resume_at;
	struct {
		pid_t pid;
		int pidfd;
	} passages[GATE_WIDTH];
	size_t count;
};

int gate_open(struct gate *gate, const struct plan *plan, int door, struct vitro_error *err);
void gate_watch(const struct gate *gate, struct loop *loop);
void gate_step(struct gate *gate, const struct loop *loop);
void gate_close(struct gate *gate);
