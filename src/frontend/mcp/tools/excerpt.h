/* Truncates data to a head and a tail that fit in a reply. */
#pragma once

#include "frontend/mcp/tools/text.h"

struct excerpt {
	const char *bytes;
	size_t size;
	uint64_t total; /* more than `size` if the middle was never captured */
	bool is_cut;
	size_t head, tail; /* if it is cut, what lies between these offsets is left out */
};

/* Each truncates further if needed. The first counts raw bytes, the second JSON-encoded bytes. */
void excerpt_limit(struct excerpt *excerpt, uint64_t room);
void excerpt_fit(struct excerpt *excerpt, size_t room);

/* Writes the excerpt, with a marker that says how much was cut. */
void excerpt_quote(const struct excerpt *excerpt, struct page *page);
