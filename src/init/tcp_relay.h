/*
 * One end of a TCP connection that crosses the sandbox's wall as a request. Its pipes can only end
 * cleanly, so the end that meets a reset keeps its pipe open and says so on the control socket. The
 * other delivers what came before, and resets its own connection.
 */
#pragma once

#include "base/duplex.h"
#include "proto/request.h"

struct crossing {
	struct duplex duplex;
	struct request request; /* once the other end has closed this, a reset is a plain end */
	bool may_tell;		/* a word that followed the request too closely would be lost */
	bool has_told;
	bool was_told;
};

/* The duplex's descriptors and the request are set, and are the crossing's. */
void crossing_start(struct crossing *crossing);
void crossing_watch(const struct crossing *crossing, struct loop *loop);
/* Returns false when it is over. */
bool crossing_step(struct crossing *crossing, const struct loop *loop);
/* Resets the connection if what it was being sent has not come to its end. */
void crossing_close(struct crossing *crossing);
