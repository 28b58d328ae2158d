/* Messages on a byte stream: a 32-bit size, a 32-bit type, and that many bytes of body. */
#pragma once

#include "base/wire.h"

#define FRAME_HEADER 8
/* Twice what the kernel takes as a program's arguments and environment. */
#define FRAME_MAX_BODY (12U << 20)

struct frame {
	uint32_t type;
	uint32_t size;
	const char *body;
};

/* Appends a whole frame to `out`. E2BIG past FRAME_MAX_BODY. */
int frame_encode(uint32_t type, wire_codec *codec, const void *object, struct buffer *out);
/* Blocks until a socket has taken the frame. Never raises SIGPIPE. */
int frame_send(int socket, uint32_t type, wire_codec *codec, const void *object);
/* For signal handlers: a body of one number, with no allocation and no waiting. */
int frame_send_number(int socket, uint32_t type, uint32_t number);
void number_codec(struct wire *wire, void *number);

static inline int frame_decode(const struct frame *frame, wire_codec *codec, void *object)
{
	return wire_decode(codec, object, frame->body, frame->size);
}

/* Bytes that have arrived. A frame that it gives is valid until the next call. */
struct inbox {
	struct buffer bytes;
	size_t used;
};

#define AUTO_INBOX AUTO(inbox_release)

void inbox_release(struct inbox *inbox);
/* One read. Returns what read() does. */
ssize_t inbox_fill(struct inbox *inbox, int fd);
/* 1 with a frame, 0 if none is whole yet, or -1 (EPROTO) for one that is too large. */
int inbox_next(struct inbox *inbox, struct frame *frame);
/* Blocks for the next frame. EPIPE if the stream ends first, and ETIMEDOUT at the deadline. */
int inbox_wait(struct inbox *inbox, int fd, uint64_t deadline, struct frame *frame);
