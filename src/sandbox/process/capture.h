/* Keeps the head and the tail of a stream, masked, in bounded memory. */
#pragma once

#include "base/secrets/mask.h"

struct output {
	struct buffer bytes;
	uint64_t total; /* bytes that the program wrote */
	bool is_truncated;
	bool had_secret;
	size_t cut_at; /* where the head ends and the tail begins */
};

struct capture {
	size_t limit;
	struct mask mask;
	struct buffer head;
	struct buffer tail;
	bool has_dropped;
	bool has_failed;
};

/* A tap callback for a relay. `context` is the capture. */
void capture_feed(void *context, const char *bytes, size_t size);
/* Sets every member of `output` except `total`. */
int capture_finish(struct capture *capture, struct output *output);
void capture_release(struct capture *capture);

/* Appends the output as whole lines, with the line `cut_marker` where its middle was left out. */
int output_append_lines(const struct output *output, const char *cut_marker, struct buffer *text);
