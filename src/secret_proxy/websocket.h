/* Scrubs the WebSocket frames that a server sends. */
#pragma once

#include <stdint.h>

#include "base/text/slice.h"
#include "secret_proxy/scrubber.h"

/* A zeroed one is at the start of a stream. */
struct websocket {
	unsigned char header[10];
	size_t header_size;
	uint64_t missing;      /* bytes of the frame's payload that are still to come */
	unsigned char opcode;  /* for the next frame of the message that is sent on */
	struct buffer message; /* the part of it that is not yet sent on */
	struct buffer control; /* such a frame may come between those of a message */
};

/*
 * Appends frames to `out`. Each stays one frame unless it is very large, but the end of a fragment
 * may move into the next one. Fails with EPROTO on a frame that is masked or uses an extension.
 */
int websocket_feed(struct websocket *websocket, struct scrubber *scrubber, struct slice input,
		   struct buffer *out);
void websocket_release(struct websocket *websocket);
