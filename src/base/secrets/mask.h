/*
 * Replaces secrets in a stream, wherever the stream happens to be split into pieces. It knows each
 * of a secret's forms, also when escaped, and takes time in proportion to the stream.
 */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

#define MASK "***"

struct mask {
	const struct strlist *secrets; /* borrowed, and complete before the first byte */
	struct mask_search *search;    /* made at the first byte, and kept for further streams */
};

/* Appends to `out` all that is sure not to be part of a secret. `last` ends the stream. */
int mask_feed(struct mask *mask, const char *bytes, size_t size, bool last, struct buffer *out);
/* Ends the stream, and drops what may be the start of a secret. */
void mask_reset(struct mask *mask);
void mask_release(struct mask *mask);

/* A masked copy, or NULL. For many texts: one mask prepares its search only once. */
char *mask_copy(struct mask *mask, const char *text);
/* 1 if there is something to mask in the bytes, 0 if not, or -1. */
int mask_finds(struct mask *mask, const char *bytes, size_t size);

/* A masked copy, or NULL. */
char *mask_text(const struct strlist *secrets, const char *text);
/* In an array of `size` bytes. If memory runs out, nothing is left of the text. */
void mask_in_place(const struct strlist *secrets, char *text, size_t size);
/* `err` may be NULL. */
void mask_error(const struct strlist *secrets, struct vitro_error *err);
