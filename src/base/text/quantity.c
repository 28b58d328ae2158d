#include "base/text/quantity.h"

#include <stdio.h>

/* Uses integer arithmetic, because %f depends on the caller's locale. */
static struct quantity describe(uint64_t amount, uint64_t unit, const char *name)
{
	unsigned long long whole = amount / unit;
	unsigned hundredths = (unsigned)(amount % unit * 100 / unit);
	struct quantity out;

	if (hundredths == 0)
		snprintf(out.text, sizeof(out.text), "%llu %s", whole, name);
	else if (hundredths % 10 == 0)
		snprintf(out.text, sizeof(out.text), "%llu.%u %s", whole, hundredths / 10, name);
	else
		snprintf(out.text, sizeof(out.text), "%llu.%02u %s", whole, hundredths, name);
	return out;
}

struct quantity describe_size(uint64_t bytes)
{
	static const char *const names[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	unsigned power = 0;

	while (power < 4 && bytes >> (10 * power) >= 1024)
		power++;
	return describe(bytes, UINT64_C(1) << (10 * power), bytes == 1 ? "byte" : names[power]);
}

struct quantity describe_duration(uint64_t ms)
{
	if (ms < 1000)
		return describe(ms, 1, "ms");
	return ms >= 120000 && ms % 60000 == 0 ? describe(ms, 60000, "min")
					       : describe(ms, 1000, "s");
}
