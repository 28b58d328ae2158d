/*
 * The lines of a text, as UTF-8, while it is still arriving. It may be UTF-8, UTF-16 or UTF-32,
 * with or without a BOM, and its lines may end with LF, CRLF or CR.
 */
#pragma once

#include <iconv.h>

#include "base/buffer.h"

/* Set the first four, and leave the rest zeroed. */
struct line_reader {
	int fd;
	int stop_fd; /* ends a wait with ECANCELED when it is readable; may be -1 */
	size_t longest;
	uint64_t most_skipped; /* of a longer line, in search of its end */

	struct buffer raw;
	struct buffer text;
	size_t start;	/* in `text`, of the next line */
	size_t scanned; /* from there, without finding its end */
	size_t unit;	/* the size of a code unit; 0 until the encoding is known */
	iconv_t converter;
	uint64_t number;
	uint64_t dropped; /* how many bytes came before `text` */
	uint64_t skipped; /* of the line that is too long */
	bool follows_return;
	bool has_ended;
};

/* Valid until the next call. */
struct line {
	const char *text; /* without the blanks around it, and with a NUL after it */
	size_t size;
	uint64_t number;
	uint64_t offset;  /* of its start, if the text is UTF-8 */
	bool is_too_long; /* then it has no text */
	bool is_open;	  /* it is the last, and nothing ends it */
};

#define AUTO_LINE_READER AUTO(line_reader_release)

/*
 * 1 with a line, 0 at the end, or -1. Blank lines are counted, but not given. An input that may
 * never give another line fails: with EFBIG if a line does not end, and ENODATA if all are blank.
 */
int line_reader_next(struct line_reader *reader, struct line *line);
void line_reader_release(struct line_reader *reader);
