/* Queues the events of one observed command and sends them to its caller. */
#pragma once

#include "base/event_loop.h"
#include "proto/event.h"

struct event_queue {
	struct buffer outbox;
	uint64_t began;
	uint64_t due;	/* when to send: events go in batches, to save wake-ups */
	bool is_closed; /* no more events are accepted */
	bool has_lost_one;
};

/* Sets the time. `event` stays the caller's. */
void event_queue_add(struct event_queue *queue, struct event *event);
/* `flags` is 0 or EVENT_TOTAL. */
PRINTF(4)
void event_queue_gap(struct event_queue *queue, enum topic topic, unsigned flags,
		     const char *format, ...);
/* While the queue is full the workload must wait, since no event may be dropped. */
bool event_queue_is_full(const struct event_queue *queue);

void event_queue_watch(const struct event_queue *queue, int socket, struct loop *loop);
void event_queue_send(struct event_queue *queue, int socket);
/* Returns whether every event has been sent, and the socket has room for the answer. */
bool event_queue_is_delivered(const struct event_queue *queue, int socket);
