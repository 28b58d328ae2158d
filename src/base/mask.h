/* Replaces secrets in a stream, wherever the stream happens to be split into pieces. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

#define MASK "***"

struct mask {
	const struct strlist *secrets; /* borrowed */
	struct buffer held;	       /* what may be the start of a secret */
	size_t covered;		       /* how much of `held` a mask already stands for */
};

/* Appends to `out` all that is sure not to be part of a secret. `last` ends the stream. */
int mask_feed(struct mask *mask, const char *bytes, size_t size, bool last, struct buffer *out);
void mask_release(struct mask *mask);

/* A masked copy, or NULL. */
char *mask_text(const struct strlist *secrets, const char *text);
/* In an array of `size` bytes. If memory runs out, nothing is left of the text. */
void mask_in_place(const struct strlist *secrets, char *text, size_t size);
/* `err` may be NULL. */
void mask_error(const struct strlist *secrets, struct vitro_error *err);
