/* As much of some bytes as an answer has room for: a head and a tail. */
#pragma once

#include "frontend/mcp/tools/text.h"

struct excerpt {
	const char *bytes;
	size_t size;
	uint64_t total; /* more than `size` if the middle was never captured */
	bool is_cut;
	size_t head, tail; /* if it is cut, what lies between these offsets is left out */
};

/* Each cuts further if need be. The first counts plain bytes, and the second those of JSON. */
void excerpt_limit(struct excerpt *excerpt, uint64_t room);
void excerpt_fit(struct excerpt *excerpt, size_t room);

/* With words that say how much was cut. */
void excerpt_quote(const struct excerpt *excerpt, struct prose *prose);
