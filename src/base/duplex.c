#include "base/duplex.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/descriptor.h"

void duplex_start(struct duplex *duplex)
{
	const int on = 1;

	/*
	 * Both endpoints have already chosen their packet boundaries, so Nagle would only add
	 * delay.
	 */
	setsockopt(duplex->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	set_nonblocking(duplex->socket);
	set_nonblocking(duplex->from_pipe);
	set_nonblocking(duplex->to_pipe);
	relay_start(&duplex->outgoing, duplex->from_pipe, duplex->socket, NULL, NULL);
	relay_start(&duplex->incoming, duplex->socket, duplex->to_pipe, NULL, NULL);
}

void duplex_watch(const struct duplex *duplex, struct loop *loop)
{
	relay_watch(&duplex->outgoing, loop);
	relay_watch(&duplex->incoming, loop);
}

bool duplex_was_reset(const struct duplex *duplex)
{
	return relay_has_ended(&duplex->incoming) &&
	       (duplex->incoming.met_reset || duplex->outgoing.met_reset);
}

bool duplex_step(struct duplex *duplex, const struct loop *loop)
{
	relay_step(&duplex->outgoing, loop);
	relay_step(&duplex->incoming, loop);
	if (relay_has_ended(&duplex->outgoing) && duplex->from_pipe >= 0) {
		shutdown(duplex->socket, SHUT_WR);
		close_fd(&duplex->from_pipe);
	}
	if (relay_has_ended(&duplex->incoming) &&
	    !(duplex->holds_after_reset && duplex_was_reset(duplex)))
		close_fd(&duplex->to_pipe);
	return duplex->from_pipe >= 0 || duplex->to_pipe >= 0;
}

void duplex_close(struct duplex *duplex)
{
	close_fd(&duplex->socket);
	close_fd(&duplex->from_pipe);
	close_fd(&duplex->to_pipe);
	relay_release(&duplex->outgoing);
	relay_release(&duplex->incoming);
}
