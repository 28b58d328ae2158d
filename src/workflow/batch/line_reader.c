#include "workflow/batch/line_reader.h"

#include <poll.h>
#include <string.h>

#include "base/text/affix.h"

#define CHUNK (64U << 10)
#define MAX_BLANK_LINES 1000000
#define BOM "\xef\xbb\xbf"

/*
 * Text starts with a BOM or an ASCII character, so the position of zero bytes reveals the encoding.
 */
static int detect_encoding(struct line_reader *reader)
{
	unsigned char at[4] = { 1, 1, 1, 1 };
	bool is_little, is_big, is_wide;

	memcpy(at, buffer_text(&reader->raw), reader->raw.size < 4 ? reader->raw.size : 4);
	is_little = (at[0] == 0xff && at[1] == 0xfe) || (at[0] && !at[1]);
	is_wide = is_little ? !at[2] && !at[3] : !at[0] && !at[1] && at[3];
	is_big = is_wide || (at[0] == 0xfe && at[1] == 0xff) || (!at[0] && at[1]);
	if (!is_little && !is_big) {
		reader->unit = 1;
		return 0;
	}
	reader->converter = iconv_open("UTF-8", is_little ? is_wide ? "UTF-32LE" : "UTF-16LE"
						: is_wide ? "UTF-32BE"
							  : "UTF-16BE");
	if ((intptr_t)reader->converter == -1)
		return -1;
	reader->unit = is_wide ? 4 : 2;
	return 0;
}

/* Undecodable input becomes an invalid UTF-8 byte, so that it spoils only its own line. */
static int convert(struct line_reader *reader)
{
	size_t left = reader->raw.size, room = 2 * left;
	char *from = reader->raw.data, *to;

	TRY(buffer_reserve(&reader->text, room));
	to = reader->text.data + reader->text.size;
	while (left > 0 && iconv(reader->converter, &from, &left, &to, &room) == (size_t)-1 &&
	       (errno == EILSEQ || reader->has_ended)) {
		const size_t skipped = left < reader->unit ? left : reader->unit;

		*to++ = '\xff';
		room--;
		from += skipped;
		left -= skipped;
	}
	buffer_resize(&reader->text, (size_t)(to - reader->text.data));
	buffer_consume(&reader->raw, reader->raw.size - left);
	return 0;
}

static int decode(struct line_reader *reader)
{
	if (!reader->unit && reader->raw.size < 4 && !reader->has_ended)
		return 0;
	if (!reader->unit)
		TRY(detect_encoding(reader));
	if (reader->unit > 1)
		return convert(reader);
	TRY(buffer_append(&reader->text, reader->raw.data, reader->raw.size));
	buffer_resize(&reader->raw, 0);
	return 0;
}

static int fill(struct line_reader *reader)
{
	struct pollfd watched[] = { { .fd = reader->fd, .events = POLLIN },
				    { .fd = reader->stop_fd, .events = POLLIN } };
	struct buffer *raw = &reader->raw;
	ssize_t got;

	if (reader->skipped + reader->scanned > reader->longest) {
		reader->skipped += reader->scanned;
		/*
		 * A NUL means that the input is not text, so there is no next line to search for.
		 */
		if (reader->skipped > reader->most_skipped ||
		    memchr(reader->text.data + reader->start, '\0', reader->scanned)) {
			errno = EFBIG;
			return -1;
		}
		reader->start += reader->scanned;
		reader->scanned = 0;
	}
	if (reader->start > 0)
		buffer_consume(&reader->text, reader->start);
	reader->dropped += reader->start;
	reader->start = 0;
	TRY(buffer_reserve(raw, CHUNK));
	TRY((int)TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)));
	if (watched[1].revents) {
		errno = ECANCELED;
		return -1;
	}
	got = read(reader->fd, raw->data + raw->size, CHUNK);
	if (got < 0)
		return errno == EINTR || errno == EAGAIN ? 0 : -1;
	buffer_resize(raw, raw->size + (size_t)got);
	reader->has_ended = got == 0;
	return decode(reader);
}

/* Returns whether the next line is complete. If so, its length is `scanned`. */
static bool find_end(struct line_reader *reader)
{
	const struct buffer *text = &reader->text;

	if (reader->follows_return && reader->start < text->size) {
		reader->start += text->data[reader->start] == '\n';
		reader->follows_return = false;
	}
	for (size_t at = reader->start + reader->scanned; at < text->size; at++, reader->scanned++)
		if (text->data[at] == '\n' || text->data[at] == '\r')
			return true;
	return reader->has_ended && (reader->scanned > 0 || reader->skipped > 0);
}

static void cut_line(struct line_reader *reader, struct line *line)
{
	char *first = reader->text.data + reader->start;
	char *end = first + reader->scanned;

	*line = (struct line){
		.number = ++reader->number,
		.offset = reader->dropped + reader->start,
		.is_too_long = reader->skipped + reader->scanned > reader->longest,
		.is_open = reader->start + reader->scanned == reader->text.size,
	};
	reader->follows_return = *end == '\r';
	reader->start += reader->scanned + !line->is_open;
	reader->scanned = 0;
	reader->skipped = 0;
	/* A BOM may start any line, since each of several concatenated files has one. */
	if (starts_with(first, BOM))
		first += strlen(BOM);
	first += strspn(first, " \t");
	while (end > first && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = '\0';
	line->text = line->is_too_long ? end : first;
	line->size = (size_t)(end - line->text);
}

int line_reader_next(struct line_reader *reader, struct line *line)
{
	for (size_t blanks = 0; blanks <= MAX_BLANK_LINES;) {
		if (find_end(reader)) {
			cut_line(reader, line);
			if (line->size > 0 || line->is_too_long)
				return 1;
			blanks++;
		} else if (reader->has_ended) {
			return 0;
		} else {
			TRY(fill(reader));
		}
	}
	errno = ENODATA;
	return -1;
}

void line_reader_release(struct line_reader *reader)
{
	if (reader->unit > 1)
		iconv_close(reader->converter);
	buffer_release(&reader->raw);
	buffer_release(&reader->text);
}
