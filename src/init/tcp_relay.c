#include "init/tcp_relay.h"

#include <sys/socket.h>

#include "base/descriptor.h"

static void total_codec(struct wire *wire, void *total)
{
	wire_u64(wire, total);
}

void crossing_start(struct crossing *crossing)
{
	crossing->duplex.holds_after_reset = true;
	duplex_start(&crossing->duplex);
}

void crossing_watch(const struct crossing *crossing, struct loop *loop)
{
	loop_watch(loop, crossing->request.control, POLLIN);
	duplex_watch(&crossing->duplex, loop);
}

static int read_peer_frames(struct crossing *crossing)
{
	struct request *request = &crossing->request;
	struct frame frame;
	uint64_t total = 0;
	int found;

	if (inbox_fill(&request->inbox, request->control) <= 0)
		return -1;
	while ((found = inbox_next(&request->inbox, &frame)) > 0) {
		crossing->may_tell = true;
		if (frame.type != FRAME_RESET)
			continue;
		TRY(frame_decode(&frame, total_codec, &total));
		relay_end_at(&crossing->duplex.outgoing, total);
		crossing->was_told = true;
	}
	return found;
}

bool crossing_step(struct crossing *crossing, const struct loop *loop)
{
	struct duplex *duplex = &crossing->duplex;
	struct request *request = &crossing->request;

	if (loop_events(loop, request->control) && read_peer_frames(crossing) < 0) {
		request_close(request);
		duplex->holds_after_reset = false;
	}
	if (crossing->was_told) {
		relay_step(&duplex->outgoing, loop);
		relay_step(&duplex->incoming, loop);
		return !relay_has_ended(&duplex->outgoing);
	}
	if (!duplex_step(duplex, loop))
		return false;
	if (duplex_was_reset(duplex) && crossing->may_tell && !crossing->has_told) {
		frame_send(request->control, FRAME_RESET, total_codec, &duplex->incoming.taken);
		crossing->has_told = true;
	}
	return true;
}

void crossing_close(struct crossing *crossing)
{
	const struct linger none = { .l_onoff = 1, .l_linger = 0 };
	struct duplex *duplex = &crossing->duplex;

	if (crossing->was_told || duplex->outgoing.state == RELAY_FLOWING)
		setsockopt(duplex->socket, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
	request_close(&crossing->request);
	duplex_close(duplex);
}
