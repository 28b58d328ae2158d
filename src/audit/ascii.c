#include "audit/ascii.h"

#include <fnmatch.h>
#include <stdio.h>

bool fits_any(const char *name, const char *patterns)
{
	while (*patterns) {
		const size_t size = strcspn(patterns, " ");
		char pattern[64];

		snprintf(pattern, sizeof(pattern), "%.*s", (int)size, patterns);
		if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
			return true;
		patterns += size + (patterns[size] == ' ');
	}
	return false;
}
