/* Connects a TCP socket to a pair of pipes. Each direction ends independently (half-close). */
#pragma once

#include "base/relay.h"

struct duplex {
	int socket;
	int from_pipe; /* data read from here is sent on the socket */
	int to_pipe;
	bool holds_after_reset; /* keep `to_pipe` open, so that a reset does not look like EOF */
	struct relay outgoing;
	struct relay incoming;
};

/* The caller must set the three descriptors first. The duplex takes ownership of them. */
void duplex_start(struct duplex *duplex);
void duplex_watch(const struct duplex *duplex, struct loop *loop);
/* Returns false when both directions have ended. */
bool duplex_step(struct duplex *duplex, const struct loop *loop);
/* Returns whether the incoming direction ended with a connection reset. */
bool duplex_was_reset(const struct duplex *duplex);
void duplex_close(struct duplex *duplex);
