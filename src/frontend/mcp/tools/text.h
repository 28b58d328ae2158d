/* Builds valid UTF-8 text for a model from arbitrary bytes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct prose {
	FILE *out;
	char *bytes;
	size_t size;
};

/* Returns false if memory ran out. `builder` must not move until it is finished. */
bool prose_begin(struct prose *prose);
/* Ends the current line, if anything is on it. */
void prose_end_line(struct prose *prose);
/* Writes the truncation marker between a head and a tail. */
void prose_mark_cut(struct prose *prose, uint64_t cut, uint64_t total);
/* Returns a JSON string in which each invalid UTF-8 byte has become U+FFFD, or NULL. */
json_t *prose_finish(struct prose *prose);

/* Formats a JSON string in one step. */
__attribute__((format(printf, 1, 2))) json_t *prose_of(const char *format, ...);
/* Returns `text` as one line, with invisible characters escaped. */
json_t *prose_line(const char *text);
