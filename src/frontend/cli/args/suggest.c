#include "frontend/cli/args/suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { WORD_MAX = 32 };

/* Swapping adjacent letters counts as one edit, and a change of case as none. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	size_t cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}

			size_t change = tolower((unsigned char)a[i - 1]) != b[j - 1];
			size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			least = MIN(least, cost[i - 1][j - 1] + change);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_size][b_size];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	const char *typed = suggestion->typed;
	size_t typed_size = strlen(typed);
	size_t candidate_size = strlen(candidate);

	if (typed_size > WORD_MAX || candidate_size > WORD_MAX)
		return;

	size_t allowed = typed_size < 5 ? 1 : 2;
	size_t distance = edit_distance(typed, typed_size, candidate, candidate_size);

	/* An abbreviation is as good as the worst typo that is allowed. */
	if (typed_size >= 3 && strncmp(typed, candidate, typed_size) == 0)
		distance = MIN(distance, allowed);
	if (distance > allowed || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}
