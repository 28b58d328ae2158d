#include "base/secrets/folded_search.h"

#include "base/text/ascii.h"

char fold_byte(char byte)
{
	const char lower = ascii_lower(byte);

	return (char)((lower >= 'a' && lower <= 'z') || (lower >= '0' && lower <= '9') ? lower : 0);
}

bool folded_search_step(struct folded_search *search, const struct matcher *patterns, char byte)
{
	const char folded = fold_byte(byte);
	size_t size;

	if (!folded || patterns->longest == 0)
		return false;
	search->window[search->kept++ % FOLDED_SIZE] = folded;
	size = matcher_step(patterns, &search->state, (unsigned char)folded);
	if (size == 0 || size >= FOLDED_SIZE)
		return false;
	for (size_t i = 0; i < size; i++)
		search->found[i] = search->window[(search->kept - size + i) % FOLDED_SIZE];
	search->found[size] = '\0';
	return true;
}
