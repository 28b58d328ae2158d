/* Text for a model, made of any bytes. */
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

/* Returns false if memory ran out. `prose` must not move until it is finished. */
bool prose_begin(struct prose *prose);
/* Ends the current line, if anything is on it. */
void prose_end_line(struct prose *prose);
/* Stands between a head and a tail. */
void prose_mark_cut(struct prose *prose, uint64_t cut, uint64_t total);
/* A string in which each byte that is not UTF-8 has become U+FFFD, or NULL. */
json_t *prose_finish(struct prose *prose);

/* All three steps at once. */
__attribute__((format(printf, 1, 2))) json_t *prose_of(const char *format, ...);
/* One line, with what is invisible spelled out. */
json_t *prose_line(const char *text);
