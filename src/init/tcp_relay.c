#include "init/tcp_relay.h"

#include <sys/socket.h>

void tcp_relay_start(struct tcp_relay *tcp_relay)
{
	tcp_relay->duplex.holds_after_reset = true;
	duplex_start(&tcp_relay->duplex);
}

void tcp_relay_watch(const struct tcp_relay *tcp_relay, struct loop *loop)
{
	loop_watch(loop, tcp_relay->request.request_fd, POLLIN);
	duplex_watch(&tcp_relay->duplex, loop);
}

static int read_peer_frames(struct tcp_relay *tcp_relay)
{
	struct request *request = &tcp_relay->request;
	struct frame frame;
	uint64_t total = 0;
	int found;

	if (inbox_fill(&request->inbox, request->request_fd) <= 0)
		return -1;
	while ((found = inbox_next(&request->inbox, &frame)) > 0) {
		tcp_relay->may_send_reset = true;
		if (frame.type != FRAME_RESET)
			continue;
		TRY(frame_decode(&frame, size_codec, &total));
		relay_end_at(&tcp_relay->duplex.outgoing, total);
		tcp_relay->received_reset = true;
	}
	return found;
}

bool tcp_relay_step(struct tcp_relay *tcp_relay, const struct loop *loop)
{
	struct duplex *duplex = &tcp_relay->duplex;
	struct request *request = &tcp_relay->request;

	if (loop_events(loop, request->request_fd) && read_peer_frames(tcp_relay) < 0) {
		request_close(request);
		duplex->holds_after_reset = false;
	}
	if (tcp_relay->received_reset) {
		relay_step(&duplex->outgoing, loop);
		relay_step(&duplex->incoming, loop);
		return !relay_has_ended(&duplex->outgoing);
	}
	if (!duplex_step(duplex, loop))
		return false;
	if (duplex_was_reset(duplex) && tcp_relay->may_send_reset && !tcp_relay->sent_reset) {
		frame_send(request->request_fd, FRAME_RESET, size_codec, &duplex->incoming.taken);
		tcp_relay->sent_reset = true;
	}
	return true;
}

void tcp_relay_close(struct tcp_relay *tcp_relay)
{
	const struct linger none = { .l_onoff = 1, .l_linger = 0 };
	struct duplex *duplex = &tcp_relay->duplex;

	if (tcp_relay->received_reset || duplex->outgoing.state == RELAY_FLOWING)
		setsockopt(duplex->socket, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
	request_close(&tcp_relay->request);
	duplex_close(duplex);
}
