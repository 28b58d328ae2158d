/* Takes requests in, and passes each to the part that serves it. */
#pragma once

#include <sys/queue.h>

#include "base/frame.h"
#include "init/control_server.h"

struct supervisor;

/* A request. Whoever serves it takes what it needs; the rest is closed. */
struct call {
	LIST_ENTRY(call) link;
	int control;
	int pipes[4];
	struct inbox inbox;
};

struct doors {
	struct doorway doorway;
	LIST_HEAD(, call) calls;
};

int doors_open(struct supervisor *sup, struct vitro_error *err);
/* Before anything is killed, so that whoever loses an answer by that can learn why. */
void doors_announce_stop(struct supervisor *sup);
void doors_watch(const struct supervisor *sup, struct loop *loop);
/* Fails when the owner has gone. */
int doors_step(struct supervisor *sup, const struct loop *loop);
