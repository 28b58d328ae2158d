/* Finds the known word nearest to a mistyped one, for "did you mean" hints. */
#pragma once

#include <stddef.h>

/* Initialize only `typed`. `best` stays NULL until a candidate is close enough. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
