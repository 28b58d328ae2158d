/*
 * One end of a TCP connection that is relayed into or out of the sandbox by a request. Pipes can
 * only close cleanly, so the end that sees a reset keeps its pipe open and reports the reset on the
 * request socket. The other end delivers the earlier data, and then resets its own connection.
 */
#pragma once

#include "base/duplex.h"
#include "proto/request.h"

struct crossing {
	struct duplex duplex;
	struct request request; /* once the other end has closed this, a reset is a plain end */
	bool may_tell;		/* a frame sent too soon after the request would be lost */
	bool has_told;
	bool was_told;
};

/* The duplex's descriptors and the request must be set. The relay takes ownership of them. */
void crossing_start(struct crossing *crossing);
void crossing_watch(const struct crossing *crossing, struct loop *loop);
/* Returns false when it is over. */
bool crossing_step(struct crossing *crossing, const struct loop *loop);
/* Resets the connection if its outgoing data was cut short. */
void crossing_close(struct crossing *crossing);
