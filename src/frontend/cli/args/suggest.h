/* "Did you mean": the known word that is nearest to a mistyped one. */
#pragma once

#include <stddef.h>

/* Start with `typed` alone set. `best` stays NULL until a candidate is near enough. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
