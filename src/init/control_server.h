/*
 * The server side of a sandbox's control sockets: accepts connections and receives their requests.
 */
#pragma once

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "proto/messages.h"

struct doorway {
	int owner;
	int listener;
	int *doors;
	size_t count;
	uint64_t resume_at; /* after running out of descriptors */
	bool is_stopping;
	struct farewell farewell;
};

/* Takes ownership of a request's descriptors. The first is its request socket. */
typedef void knock_handler(void *context, int fds[MAX_PASSED_FDS]);

/* Either socket may be -1. The server takes ownership of the one that is not `owner`. */
int doorway_open(struct doorway *doorway, int owner, int door, bool is_listener);
void doorway_watch(const struct doorway *doorway, struct loop *loop);
/* Fails when the owner's control socket has closed. */
int doorway_step(struct doorway *doorway, const struct loop *loop, knock_handler *handle,
		 void *context);
/* Sends the exit reason to every client but the owner, including those that connect later. */
void doorway_announce_stop(struct doorway *doorway, const struct farewell *farewell);
void doorway_close(struct doorway *doorway);
