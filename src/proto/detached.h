/*
 * The requests about detached commands, which outlive their callers. Each is known by the pid that
 * its program has in the sandbox.
 *
 * FRAME_DETACH and FRAME_FOLLOW pass pipes for stdout and stderr, and optionally a cancel pipe.
 * The supervisor sends FRAME_STARTED with a struct detached_row, then the output, and answers with
 * the struct termination. If the program cannot be executed, only that answer comes.
 */
#pragma once

#include "proto/messages.h"

/* Of each stream, at least this many of the latest bytes are kept. */
#define DETACHED_KEPT_BYTES (1U << 20)
#define DETACHED_MAX_WRITE (1U << 20)

struct detached_request {
	int32_t pid;
	uint32_t number;     /* a stream, a signal or a window size */
	bool from_start;     /* follow from the oldest output that is kept, instead of from now */
	uint64_t timeout_ms; /* stop following after this long, unless it is 0 */
	struct buffer input;
	bool ends_input;
};

struct detached_row {
	int32_t pid;
	char *name; /* may be NULL */
	struct strlist argv;
	char *workdir;
	bool terminal;
	int64_t started; /* Unix time */
	/* The offsets in stdout and stderr between which the output is kept, or will be followed.
	 */
	uint64_t first[2];
	uint64_t end[2];
	bool has_ended;
	struct termination termination;
};

struct detached_table {
	struct detached_row *rows;
	size_t count;
};

/* All that is kept of one stream. */
struct detached_output {
	uint64_t first;
	struct buffer bytes;
	bool has_ended;
};

wire_codec detached_request_codec;
wire_codec detached_row_codec;
wire_codec detached_table_codec;
wire_codec detached_output_codec;
