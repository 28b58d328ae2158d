/* The wire format of a record stream. It uses the frames of base/frame.h. */
#pragma once

#include "base/frame.h"
#include "fs/transfer/stream.h"

/*
 * A change to these frames needs a new PROTOCOL_VERSION (proto/request.h). A container's snapshots
 * are stored as streams, so a record may gain fields only at its end.
 */
enum stream_frame {
	STREAM_RECORD = 1,   /* struct record */
	STREAM_DATA = 2,     /* struct span; its bytes follow the frame */
	STREAM_FILE_END = 3, /* struct span; only the size is used */
	STREAM_END = 4,
};

/* Room for a record with two paths and all of its spans. */
#define STREAM_MAX_BODY (2U << 20)
#define STREAM_BATCH (64U << 10)

wire_codec record_codec;
wire_codec span_codec;

/* Enlarges the pipe to reduce context switches. A failure is ignored. */
void stream_grow_pipe(int pipe);
/* Waits for poll `events` on the pipe. Fails with ETIMEDOUT if `peer` is given and stays idle. */
int stream_wait(int pipe, int peer, short events);
