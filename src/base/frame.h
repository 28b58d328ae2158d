/* Messages on a byte stream: a 32-bit size, a 32-bit type, and that many bytes of body. */
#pragma once

#include "base/wire.h"

#define FRAME_HEADER 8
/* This is twice the kernel's limit on a program's arguments and environment. */
#define FRAME_MAX_BODY (12U << 20)

struct frame {
	uint32_t type;
	uint32_t size;
	const char *body;
};

/* Appends a complete frame to `out`. Fails with E2BIG if the body exceeds FRAME_MAX_BODY. */
int frame_encode(uint32_t type, wire_codec *codec, const void *object, struct buffer *out);
/* Blocks until the whole frame is written. Never raises SIGPIPE. */
int frame_send(int socket, uint32_t type, wire_codec *codec, const void *object);
/* Sends a frame whose body is one number. It is async-signal-safe and never blocks. */
int frame_send_number(int socket, uint32_t type, uint32_t number);
void number_codec(struct wire *wire, void *number);

static inline int frame_decode(const struct frame *frame, wire_codec *codec, void *object)
{
	return wire_decode(codec, object, frame->body, frame->size);
}

/* A receive buffer for frames. A returned frame is valid until the next call. */
struct inbox {
	struct buffer bytes;
	size_t used;
};

#define AUTO_INBOX AUTO(inbox_release)

void inbox_release(struct inbox *inbox);
/* Calls read() once and returns its result. */
ssize_t inbox_fill(struct inbox *inbox, int fd);
/* Returns 1 with a frame, 0 if none is complete yet, or -1 (EPROTO) if it is too large. */
int inbox_next(struct inbox *inbox, struct frame *frame);
/* Waits for the next frame. Fails with EPIPE at end of file, or ETIMEDOUT at the deadline. */
int inbox_wait(struct inbox *inbox, int fd, uint64_t deadline, struct frame *frame);
