/* The answering side of a sandbox's doors: it accepts new ones, and hears the knocks on all. */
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

/* Takes the descriptors of a request over. The first is its control socket. */
typedef void knock_handler(void *context, int fds[MAX_PASSED_FDS]);

/* Either may be -1. `door` becomes the doorway's. */
int doorway_open(struct doorway *doorway, int owner, int door, bool is_listener);
void doorway_watch(const struct doorway *doorway, struct loop *loop);
/* Fails when the owner's door has closed. */
int doorway_step(struct doorway *doorway, const struct loop *loop, knock_handler *handle,
		 void *context);
/* Tells every door but the owner's, and each that is opened later. */
void doorway_announce_stop(struct doorway *doorway, const struct farewell *farewell);
void doorway_close(struct doorway *doorway);
