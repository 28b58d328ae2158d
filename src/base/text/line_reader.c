#include "base/text/line_reader.h"

#include <string.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "base/text/utf8.h"

#define CHUNK (64U << 10)
#define MAX_IDLE_CAPACITY (1U << 20)
#define MAX_BLANK_LINES 1000000

/* Discards the text so far of a line that is too long, so that memory stays bounded. */
static int skip_long_line(struct line_reader *reader)
{
	if (reader->skipped + reader->scanned <= reader->longest)
		return 0;
	reader->skipped += reader->scanned;
	/* A NUL means that the input is not text, so there is no next line to search for. */
	if (reader->skipped > reader->most_skipped ||
	    memchr(buffer_text(&reader->text) + reader->start, '\0', reader->scanned)) {
		errno = EFBIG;
		return -1;
	}
	reader->start += reader->scanned;
	reader->scanned = 0;
	return 0;
}

static void drop_consumed_text(struct line_reader *reader)
{
	buffer_consume(&reader->text, reader->start);
	reader->dropped += reader->start;
	reader->start = 0;
	/* One long line must not hold its memory forever. */
	if (reader->text.size == 0 && reader->text.capacity > MAX_IDLE_CAPACITY)
		buffer_release(&reader->text);
}

int line_reader_fill(struct line_reader *reader)
{
	char bytes[CHUNK];
	ssize_t got;

	TRY(skip_long_line(reader));
	drop_consumed_text(reader);
	TRY(buffer_reserve(&reader->text, 0));
	got = read(reader->fd, bytes, sizeof(bytes));
	if (got < 0)
		return errno == EINTR || errno == EAGAIN ? 0 : -1;
	reader->has_ended = got == 0;
	if (reader->is_protocol)
		return buffer_append(&reader->text, bytes, (size_t)got);
	return text_decode(&reader->decoder, bytes, (size_t)got, reader->has_ended, &reader->text);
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
		if (text->data[at] == '\n' || (text->data[at] == '\r' && !reader->is_protocol))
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
	first += utf8_bom_size(first, (size_t)(end - first));
	while (first < end && is_one_of(*first, WHITE_SPACE))
		first++;
	while (end > first && is_one_of(end[-1], WHITE_SPACE))
		end--;
	*end = '\0';
	line->text = line->is_too_long ? end : first;
	line->size = (size_t)(end - line->text);
}

bool line_reader_take(struct line_reader *reader, struct line *line)
{
	if (!find_end(reader))
		return false;
	cut_line(reader, line);
	return true;
}

int line_reader_next(struct line_reader *reader, struct line *line)
{
	for (size_t blanks = 0; blanks <= MAX_BLANK_LINES;) {
		if (line_reader_take(reader, line)) {
			if (line->size > 0 || line->is_too_long)
				return 1;
			blanks++;
		} else if (reader->has_ended) {
			return 0;
		} else {
			TRY(wait_for_input(reader->fd, reader->stop_fd));
			TRY(line_reader_fill(reader));
		}
	}
	errno = ENODATA;
	return -1;
}

void line_reader_release(struct line_reader *reader)
{
	text_decoder_release(&reader->decoder);
	buffer_release(&reader->text);
}
