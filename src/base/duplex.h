/* Joins a TCP socket to a pair of pipes. Each direction ends by itself, as with a half-close. */
#pragma once

#include "base/relay.h"

struct duplex {
	int socket;
	int from_pipe; /* what comes from here goes out on the socket */
	int to_pipe;
	bool holds_after_reset; /* `to_pipe` then stays open, lest that pass for an end */
	struct relay outgoing;
	struct relay incoming;
};

/* The three descriptors are set, and are the duplex's. */
void duplex_start(struct duplex *duplex);
void duplex_watch(const struct duplex *duplex, struct loop *loop);
/* Returns false when both directions have ended. */
bool duplex_step(struct duplex *duplex, const struct loop *loop);
/* Whether what came from the socket has ended in a reset. */
bool duplex_was_reset(const struct duplex *duplex);
void duplex_close(struct duplex *duplex);
