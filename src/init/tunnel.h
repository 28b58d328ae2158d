/*
 * Carries requests over one byte stream, where descriptors cannot be passed. Each descriptor of a
 * request becomes a channel, and the far end makes a matching descriptor for it. A channel has a
 * window of its own, so one that stalls holds up no other. The tunnel understands nothing that it
 * carries.
 *
 * A stopped container keeps its supervisor, so a change to these frames needs a new
 * PROTOCOL_VERSION.
 */
#pragma once

#include <sys/queue.h>

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "base/frame.h"

#define TUNNEL_SILENCE_MS 90000

struct tunnel {
	int in;
	int out;
	/* Takes ownership of the descriptors of a new request. NULL at the end that makes the
	 * requests. */
	void (*on_request)(void *context, int fds[MAX_PASSED_FDS]);
	/* For a frame that is not the tunnel's own. May be NULL. */
	void (*on_frame)(void *context, const struct frame *frame);
	void *context;
	/* When the stream ends, requests wait for tunnel_answer_all(). */
	bool awaits_answers;
	/* Send keepalives but expect none: the peer may be paused. */
	bool ignores_silence;

	struct inbox inbox;
	struct buffer outbox;
	size_t sent;
	uint32_t last_channel;
	uint64_t next_keepalive; /* 0 if keepalives are off */
	uint64_t last_heard;
	LIST_HEAD(, channel) channels;
};

/* Takes ownership of `fds`, also on failure. */
int tunnel_forward(struct tunnel *tunnel, int fds[MAX_PASSED_FDS]);
int tunnel_post(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body);
/*
 * Both ends call this. Keepalives stop proxies from closing an idle stream, and end the stream when
 * the peer falls silent, since a dead link or daemon may leave it open.
 */
void tunnel_start_keepalive(struct tunnel *tunnel);
/* Sends this as the last frame of each open request, after the stream has ended. */
void tunnel_answer_all(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body);

void tunnel_watch(const struct tunnel *tunnel, struct loop *loop);
/*
 * Fails once the stream has ended or broken the protocol. Data that has arrived can still be
 * delivered.
 */
int tunnel_step(struct tunnel *tunnel, const struct loop *loop);
/* Runs the tunnel until nothing is left to transfer, or until the deadline. */
void tunnel_drain(struct tunnel *tunnel, uint64_t deadline);
/* Closes the channels and the stream. */
void tunnel_close(struct tunnel *tunnel);
