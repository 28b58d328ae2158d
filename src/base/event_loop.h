/*
 * One turn of an event loop: everyone says what they wait for, loop_wait() sleeps, and everyone
 * looks at what happened. Nothing is registered from one turn to the next, so nothing can dangle.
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
	unsigned *places; /* by descriptor: its index in `watches`, if that entry names it */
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
/* A number that was closed and reused in this turn can show the old one's events. */
int loop_events(const struct loop *loop, int fd);
bool loop_had_events(const struct loop *loop);
