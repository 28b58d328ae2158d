/*
 * A poll-based event loop. In each iteration, every component registers what it waits for,
 * loop_wait() sleeps, and every component checks its events. No registration outlives an iteration,
 * so none can dangle.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct loop {
	struct pollfd *watches;
	size_t count;
	size_t capacity;
	unsigned *places; /* maps a descriptor to its index in `watches`; may be stale */
	size_t place_count;
	uint64_t deadline;
	bool failed;
};

#define AUTO_LOOP AUTO(loop_release)

void loop_release(struct loop *loop);
void loop_begin(struct loop *loop);
/* A negative `fd` is ignored. With no `events`, only a hang-up or an error wakes the loop. */
void loop_watch(struct loop *loop, int fd, short events);
void loop_wake_at(struct loop *loop, uint64_t deadline);
int loop_wait(struct loop *loop);
/* A descriptor that was closed and reused in this iteration may show the old file's events. */
int loop_events(const struct loop *loop, int fd);
bool loop_had_events(const struct loop *loop);
