/* The events of one command, on their way to its caller. */
#pragma once

#include "base/event_loop.h"
#include "proto/event.h"

struct journal {
	struct buffer outbox;
	uint64_t began;
	uint64_t due;	/* of what is in the outbox: events go in batches, to save wake-ups */
	bool is_closed; /* so nothing more is taken */
	bool has_lost_one;
};

/* Sets the time. `event` stays the caller's. */
void journal_add(struct journal *journal, struct event *event);
/* `flags` is 0 or EVENT_TOTAL. */
PRINTF(4)
void journal_gap(struct journal *journal, enum topic topic, unsigned flags, const char *format,
		 ...);
/* Then the workload must wait, since nothing may be dropped. */
bool journal_is_full(const struct journal *journal);

void journal_watch(const struct journal *journal, int socket, struct loop *loop);
void journal_send(struct journal *journal, int socket);
/* Whether all has gone, and the socket has room for the answer. */
bool journal_is_delivered(const struct journal *journal, int socket);
