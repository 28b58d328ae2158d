/* Finds any of many patterns in one pass over a stream: an Aho-Corasick automaton. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A state is the longest suffix of the stream that is a prefix of a pattern. State 0 is empty. */
struct matcher_state {
	uint32_t child; /* the first of the states that are one byte longer */
	uint32_t sibling;
	uint32_t fallback; /* the longest state that this one ends with */
	uint32_t length;
	uint32_t match; /* the length of the longest pattern that this one ends with */
	unsigned char byte;
};

/* A zeroed matcher has no patterns. */
struct matcher {
	struct matcher_state *states;
	size_t count;
	size_t longest;
	uint32_t first[256]; /* the children of state 0 */
};

int matcher_add(struct matcher *matcher, const char *pattern, size_t size);
/* Must be called after the last matcher_add() and before the first matcher_step(). */
int matcher_finish(struct matcher *matcher);
/* Advances `state` by one byte. Returns the length of the longest pattern that ends there, or 0. */
size_t matcher_step(const struct matcher *matcher, uint32_t *state, unsigned char byte);
void matcher_release(struct matcher *matcher);
