/* Parses human-readable sizes and durations. */
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/error.h"

/* This is far above any real use, and low enough that sums cannot overflow. */
#define MAX_AMOUNT (UINT64_C(1) << 60)

struct unit {
	const char *name;
	uint64_t factor;
};

/* This avoids strtod(), which follows the locale and accepts signs, exponents and "inf". */
static int parse_amount(const char *text, const struct unit *units, size_t count, uint64_t *amount)
{
	size_t whole = strspn(text, "0123456789");
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
	const char *name = text + whole + (text[whole] == '.') + fraction;
	long double value = 0;

	if (whole + fraction == 0)
		return EINVAL;
	for (const char *at = text; at < name; at++)
		value = *at == '.' ? value : value * 10 + (*at - '0');
	if (name[0] == ' ' && name[1])
		name++;
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(name, units[i].name) != 0)
			continue;
		value *= (long double)units[i].factor;
		for (size_t digit = 0; digit < fraction; digit++)
			value /= 10;
		if (!(value <= (long double)MAX_AMOUNT))
			return ERANGE;
		/* Never round down to 0, which may mean "none". */
		*amount = value > 0 && value < 1 ? 1 : (uint64_t)(value + 0.5L);
		return 0;
	}
	return EINVAL;
}

#define SIZE_UNIT(letter, shift)                                                    \
	{ letter, UINT64_C(1) << (shift) }, { letter "b", UINT64_C(1) << (shift) }, \
		{ letter "i", UINT64_C(1) << (shift) },                             \
	{                                                                           \
		letter "ib", UINT64_C(1) << (shift)                                 \
	}

int vitro_size_parse(const char *text, uint64_t *bytes, struct vitro_error *err)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "b", 1 },		SIZE_UNIT("k", 10),
		SIZE_UNIT("m", 20), SIZE_UNIT("g", 30), SIZE_UNIT("t", 40),
	};
	int failure = parse_amount(text, units, ARRAY_SIZE(units), bytes);

	if (!failure)
		return 0;
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is %s", text,
				   failure == ERANGE ? "too large a size" : "not a size"),
			 err, "write it as 512m, 0.5g or 2GiB");
}

int vitro_duration_parse(const char *text, uint64_t *ms, struct vitro_error *err)
{
	static const struct unit units[] = {
		{ "", 1000 },	{ "ms", 1 },	  { "s", 1000 },
		{ "m", 60000 }, { "h", 3600000 }, { "d", 86400000 },
	};
	int failure = parse_amount(text, units, ARRAY_SIZE(units), ms);

	if (!failure)
		return 0;
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is %s", text,
				   failure == ERANGE ? "too long a duration" : "not a duration"),
			 err, "write it as 500ms, 30s, 1.5m or 2h");
}
