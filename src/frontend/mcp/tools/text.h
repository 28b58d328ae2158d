/* Builds valid UTF-8 text for a model from arbitrary bytes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct text_builder {
	FILE *out;
	char *bytes;
	size_t size;
};

/* Returns false if memory ran out. `builder` must not move until it is finished. */
bool text_builder_begin(struct text_builder *builder);
/* Ends the current line, if anything is on it. */
void text_builder_end_line(struct text_builder *builder);
/* Writes the truncation marker between a head and a tail. */
void text_builder_mark_cut(struct text_builder *builder, uint64_t cut, uint64_t total);
/* Returns a JSON string in which invalid UTF-8 has become U+FFFD, or NULL. */
json_t *text_builder_finish(struct text_builder *builder);

/* Formats a JSON string in one step. */
__attribute__((format(printf, 1, 2))) json_t *text_printf(const char *format, ...);
/* Returns `text` as one line, with invisible characters escaped. */
json_t *text_escaped_line(const char *text);
