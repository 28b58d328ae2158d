/* Parses whole numbers strictly. strtoull() would take white space, a sign and trailing text. */
#pragma once

#include "base/text/slice.h"

/* Returns -1 unless `text` is a number up to `most`, in a `base` of at most 10. */
static inline int64_t parse_digits(struct slice text, int base, int64_t most)
{
	int64_t number = 0;

	for (size_t i = 0; i < text.size; i++) {
		const int digit = text.at[i] - '0';

		if (digit < 0 || digit >= base || number > (most - digit) / base)
			return -1;
		number = number * base + digit;
	}
	return text.size > 0 ? number : -1;
}
