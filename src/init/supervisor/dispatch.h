/* Receives the supervisor's requests, and passes each to its handler. */
#pragma once

#include <sys/queue.h>

#include "base/frame.h"
#include "init/control_server.h"

struct supervisor;

/* An incoming request. Its handler takes the descriptors that it needs, and the rest are closed. */
struct incoming_request {
	LIST_ENTRY(incoming_request) link;
	int request_fd;
	int pipes[4];
	struct inbox inbox;
};

struct dispatcher {
	struct control_server server;
	LIST_HEAD(, incoming_request) calls;
};

int dispatcher_open(struct supervisor *sup, struct vitro_error *err);
/* Called before anything is killed, so that a caller whose request is cut short can learn why. */
void dispatcher_announce_stop(struct supervisor *sup);
void dispatcher_watch(const struct supervisor *sup, struct loop *loop);
/* Fails when the owner has gone. */
int dispatcher_step(struct supervisor *sup, const struct loop *loop);
