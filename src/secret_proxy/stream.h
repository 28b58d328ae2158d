/* One side of a connection, plain or in TLS, with a buffer in each direction. It never blocks. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/text/slice.h"

struct stream {
	int in;
	int out;
	SSL *ssl;	     /* NULL if it is plain */
	struct buffer early; /* comes before what `in` has */
	struct slice input;  /* read, but not yet consumed */
	struct buffer output;
	size_t encrypted; /* the bytes of `output` whose records are not all written yet */
	bool has_ended;	  /* no more input will come */
	bool is_broken;	  /* a write has failed, so output is dropped */
	char room[64 << 10];
};

/* Takes `ssl`, which may be NULL, and waits until its handshake has ended. */
int stream_start_tls(struct stream *stream, SSL *ssl, uint64_t deadline);
/* Reads if `input` is empty, and returns whether there is any now. */
bool stream_fill(struct stream *stream);
/* Writes as much of `output` as can be written now. */
void stream_flush(struct stream *stream);
/* Tells the peer that the output is complete. */
void stream_finish(struct stream *stream);
