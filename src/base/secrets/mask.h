/*
 * Masks secrets in a stream, however it is split into chunks. It finds every form of a secret (see
 * secret_forms.h), even when escaped, in time linear in the length of the stream.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/strlist.h"

#define MASK "***"

struct mask {
	const struct strlist *secrets; /* borrowed; must not change after the first byte */
	struct mask_search *search;    /* built at the first byte and reused for later streams */
};

/* Appends to `out` everything that cannot be part of a secret. `last` ends the stream. */
int mask_feed(struct mask *mask, const char *bytes, size_t size, bool last, struct buffer *out);
/* Ends the stream, and drops what may be the start of a secret. */
void mask_reset(struct mask *mask);
void mask_release(struct mask *mask);

/* Returns how many secrets it has masked so far, in all streams. */
uint64_t mask_count(const struct mask *mask);

/* Returns a masked copy, or NULL. Use this for many strings: the search is built only once. */
char *mask_copy(struct mask *mask, const char *text);
/* Returns 1 if the bytes contain a secret, 0 if they do not, or -1 on failure. */
int mask_finds(struct mask *mask, const char *bytes, size_t size);
/* Calls `overwrite` with each part of the bytes that would be masked. */
int mask_overwrite(struct mask *mask, char *bytes, size_t size,
		   void (*overwrite)(void *context, char *found, size_t size), void *context);

/* Returns a masked copy, or NULL. */
char *mask_text(const struct strlist *secrets, const char *text);
/* Masks `text` in its buffer of `size` bytes. If memory runs out, the text is emptied. */
void mask_in_place(const struct strlist *secrets, char *text, size_t size);
/* `err` may be NULL. */
void mask_error(const struct strlist *secrets, struct vitro_error *err);
