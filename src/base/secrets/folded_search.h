/* Searches a stream for patterns, ignoring case and everything but letters and digits. */
#pragma once

#include <stdbool.h>

#include "base/secrets/matcher.h"

/* A power of two, and more than the length of any pattern. */
#define FOLDED_SIZE 32U

/* Must be zero-initialized. */
struct folded_search {
	uint32_t state;
	size_t kept;
	char window[FOLDED_SIZE]; /* a ring buffer */
	char found[FOLDED_SIZE];
};

/* Returns the byte as a pattern has it, or 0 if the search skips it. */
char fold_byte(char byte);
/* Returns whether one of the patterns ends at `byte`. It is then in `found`. */
bool folded_search_step(struct folded_search *search, const struct matcher *patterns, char byte);
