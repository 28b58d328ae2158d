/* Queues the events of one observed command and sends them to its caller. */
#pragma once

#include "base/event_loop.h"
#include "proto/event.h"

struct journal {
	struct buffer outbox;
	uint64_t began;
	uint64_t due;	/* when to send: events go in batches, to save wake-ups */
	bool is_closed; /* no more events are accepted */
	bool has_lost_one;
};

/* Sets the time. `event` stays the caller's. */
void journal_add(struct journal *journal, struct event *event);
/* `flags` is 0 or EVENT_TOTAL. */
PRINTF(4)
void journal_gap(struct journal *journal, enum topic topic, unsigned flags, const char *format,
		 ...);
/* While the queue is full the workload must wait, since no event may be dropped. */
bool journal_is_full(const struct journal *journal);

void journal_watch(const struct journal *journal, int socket, struct loop *loop);
void journal_send(struct journal *journal, int socket);
/* Returns whether every event has been sent, and the socket has room for the answer. */
bool journal_is_delivered(const struct journal *journal, int socket);
