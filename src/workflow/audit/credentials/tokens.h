/*
 * Makes the random values in decoys, and finds them again in a text: as they are, reversed, or in
 * hexadecimal, base32 or base64. The search ignores case and everything but letters and digits, so
 * it also finds a value that is percent-encoded, wrapped, or split into the labels of a host name.
 */
#pragma once

#include "base/buffer.h"
#include "base/secrets/matcher.h"
#include "base/strlist.h"
#include "base/text/slice.h"

/* Must be zero-initialized. */
struct tokens {
	struct strlist forms;	/* as the search sees them */
	struct strlist origins; /* the decoy that each form comes from */
	struct matcher matcher;
};

void tokens_release(struct tokens *tokens);

/* Appends `text` to `out`, with a new value of N characters in the place of each {N}. */
int tokens_expand(struct tokens *tokens, const char *origin, struct slice text, struct buffer *out);
/* Must be called after the last tokens_expand() and before the first tokens_find(). */
int tokens_finish(struct tokens *tokens);
/* Adds to `origins` each decoy that has a value in `text`, unless it is listed already. */
int tokens_find(const struct tokens *tokens, struct slice text, struct strlist *origins);
