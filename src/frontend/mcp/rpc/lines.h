/* Splits a stream into lines, however it arrives. A zeroed struct is ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct lines {
	char *data;
	size_t capacity;
	size_t size;
	size_t start;	 /* of the first line that was not handed out */
	size_t searched; /* there is no newline between `start` and here */
	size_t skipped;	 /* bytes discarded so far of a line that is too long */
	bool has_ended;
};

enum line_status { LINE_NONE, LINE_WHOLE, LINE_TOO_LONG };

/* Reads once. Returns -1 and sets errno on failure. */
int lines_fill(struct lines *lines, int fd);
/* A line is returned without its newline, and is valid until the next lines_fill(). */
enum line_status lines_next(struct lines *lines, const char **line, size_t *size);
void lines_release(struct lines *lines);
