/*
 * One end of a TCP connection that is relayed into or out of the sandbox by a request. Pipes can
 * only close cleanly, so the end that sees a reset keeps its pipe open and reports the reset on the
 * request socket. The other end delivers the earlier data, and then resets its own connection.
 */
#pragma once

#include "base/duplex.h"
#include "proto/request.h"

struct tcp_relay {
	struct duplex duplex;
	struct request request; /* once the other end has closed this, a reset is a plain end */
	bool may_send_reset;	/* a frame sent too soon after the request would be lost */
	bool sent_reset;
	bool received_reset;
};

/* The duplex's descriptors and the request must be set. The relay takes ownership of them. */
void tcp_relay_start(struct tcp_relay *tcp_relay);
void tcp_relay_watch(const struct tcp_relay *tcp_relay, struct loop *loop);
/* Returns false when it is over. */
bool tcp_relay_step(struct tcp_relay *tcp_relay, const struct loop *loop);
/* Resets the connection if its outgoing data was cut short. */
void tcp_relay_close(struct tcp_relay *tcp_relay);
