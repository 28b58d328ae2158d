#include "frontend/mcp/rpc/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontend/mcp/limits.h"

enum { BLOCK = 1 << 16 };

static int make_room(struct lines *lines)
{
	size_t capacity = BLOCK;

	if (lines->start > 0) {
		lines->size -= lines->start;
		lines->searched -= lines->start;
		memmove(lines->data, lines->data + lines->start, lines->size);
		lines->start = 0;
	}
	/* The buffer also shrinks, so that one long line does not hold memory forever. */
	while (capacity < lines->size + BLOCK / 2)
		capacity *= 2;
	if (capacity == lines->capacity)
		return 0;

	char *data = realloc(lines->data, capacity);

	if (!data)
		return -1;
	lines->data = data;
	lines->capacity = capacity;
	return 0;
}

int lines_fill(struct lines *lines, int fd)
{
	if (make_room(lines) < 0)
		return -1;

	ssize_t got = read(fd, lines->data + lines->size, lines->capacity - lines->size);

	if (got < 0 && errno != ECONNRESET)
		return errno == EINTR || errno == EAGAIN ? 0 : -1;
	if (got > 0) {
		lines->size += (size_t)got;
	} else {
		lines->data[lines->size++] = '\n';
		lines->has_ended = true;
	}
	return 0;
}

enum line_status lines_next(struct lines *lines, const char **line, size_t *size)
{
	while (lines->searched < lines->size) {
		const char *end =
			memchr(lines->data + lines->searched, '\n', lines->size - lines->searched);
		const bool was_skipping = lines->skipped > 0;

		*line = lines->data + lines->start;
		*size = end ? (size_t)(end - *line) : lines->size - lines->start;
		lines->searched = lines->start + *size + (end != NULL);
		if (!end && !was_skipping && *size <= MAX_LINE_BYTES)
			break;
		lines->start = lines->searched;
		lines->skipped = end ? 0 : lines->skipped + *size;
		if (!was_skipping)
			return *size > MAX_LINE_BYTES ? LINE_TOO_LONG : LINE_WHOLE;
	}
	return LINE_NONE;
}

void lines_release(struct lines *lines)
{
	free(lines->data);
}
