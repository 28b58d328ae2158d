/*
 * Reads lines from a stream as they arrive. The stream is a user's text, which is converted to
 * UTF-8 and whose lines may end with LF, CRLF or CR, unless it is marked as a protocol.
 */
#pragma once

#include <stdint.h>

#include "base/text/decoder.h"

/* Set the first five members, and leave the rest zeroed. */
struct line_reader {
	int fd;
	int stop_fd; /* ends a wait with ECANCELED when it is readable; may be -1 */
	size_t longest;
	uint64_t most_skipped; /* how much of an overlong line may be skipped to find its end */
	bool is_protocol;      /* the stream is always UTF-8, and only LF ends a line */

	struct text_decoder decoder;
	struct buffer text;
	size_t start;	/* offset of the next line in `text` */
	size_t scanned; /* bytes searched from `start` without finding a line ending */
	uint64_t number;
	uint64_t dropped; /* how many bytes came before `text` */
	uint64_t skipped; /* bytes skipped of the current overlong line */
	bool follows_return;
	bool has_ended;
};

/* A line is valid until the next call to the reader. */
struct line {
	const char *text; /* trimmed and NUL-terminated */
	size_t size;
	uint64_t number;
	uint64_t offset;  /* offset of its start, if the input is UTF-8 */
	bool is_too_long; /* if so, `text` is empty */
	bool is_open;	  /* the last line, without a line ending */
};

#define AUTO_LINE_READER AUTO(line_reader_release)

/*
 * Returns 1 with a line, 0 at the end, or -1. Blank lines are counted but not returned. An input
 * that may never yield another line fails: with EFBIG if a line does not end, or with ENODATA if
 * too many are blank.
 */
int line_reader_next(struct line_reader *reader, struct line *line);

/*
 * These two are for a caller that has its own poll loop. line_reader_fill() reads once, and fails
 * with EFBIG if a line does not end. Call line_reader_take() until it returns false before filling
 * again. It returns blank lines too.
 */
int line_reader_fill(struct line_reader *reader);
bool line_reader_take(struct line_reader *reader, struct line *line);

void line_reader_release(struct line_reader *reader);
