/*
 * Copies bytes one way between two descriptors, in bounded memory and without blocking the event
 * loop. The caller still owns the descriptors. Their flags are not changed, because other processes
 * may share them.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"

enum relay_state {
	RELAY_IDLE, /* not started */
	RELAY_FLOWING,
	RELAY_DONE,	 /* the source ended, and all of it was delivered */
	RELAY_SINK_GONE, /* the sink's reader has closed */
	RELAY_READ_FAILED,
	RELAY_WRITE_FAILED,
};

typedef void relay_tap(void *context, const char *bytes, size_t size);

struct relay {
	enum relay_state state;
	int cause;	/* the errno of a failure */
	bool met_reset; /* remembered, because a socket reports a reset only once */
	int source;
	int sink;
	uint64_t taken; /* bytes taken from the source */
	uint64_t limit; /* the source is treated as ended after this many bytes */
	relay_tap *tap;
	void *context;

	enum { RELAY_UNDECIDED, RELAY_WRITE, RELAY_SEND, RELAY_TRICKLE } method;
	enum { SPLICE_NEVER, SPLICE_BULK, SPLICE_ALL } splicing;
	bool sink_is_full;
	bool pipes_grown;
	struct buffer held;
	size_t delivered; /* bytes of `held` that have been written */
};

/* A sink of -1 discards the data. `tap`, which may be NULL, sees every byte. */
void relay_start(struct relay *relay, int source, int sink, relay_tap *tap, void *context);
/* Starts a relay that writes the given bytes instead of reading from a source. */
int relay_start_bytes(struct relay *relay, const void *bytes, size_t size, int sink);
void relay_release(struct relay *relay);

void relay_watch(const struct relay *relay, struct loop *loop);
void relay_step(struct relay *relay, const struct loop *loop);

/*
 * Ends the relay after the data that is now buffered in its source, a pipe or a terminal. Returns
 * the total number of bytes.
 */
uint64_t relay_cut(struct relay *relay);
/* Ends the relay once `total` bytes have been read from the source. */
void relay_end_at(struct relay *relay, uint64_t total);

static inline void relay_remove_tap(struct relay *relay)
{
	relay->tap = NULL;
	relay->method = RELAY_UNDECIDED;
}

static inline bool relay_has_ended(const struct relay *relay)
{
	return relay->state > RELAY_FLOWING;
}
