#include "workflow/repro/parse/bug_class.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text/ascii.h"
#include "data/repro/headline_classes.list.h"
#include "data/repro/runtime_error_classes.list.h"

struct class_pattern {
	const char *words;
	const char *name;
};

static const struct class_pattern headlines[] = { DATA_HEADLINE_CLASSES };

static const struct class_pattern runtime_errors[] = { DATA_RUNTIME_ERROR_CLASSES };

static struct bug_class named(const char *name)
{
	struct bug_class class;

	snprintf(class.name, sizeof(class.name), "%s", name);
	return class;
}

struct bug_class bug_class_of_headline(struct slice headline)
{
	struct bug_class class = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(headlines); i++)
		if (slice_starts(headline, headlines[i].words))
			return named(headlines[i].name);
	if (slice_find(headline, "byte(s) leaked in"))
		return named("memory-leak");
	for (size_t i = 0; i < headline.size && i < sizeof(class.name) - 1; i++) {
		const char letter = headline.at[i];

		if (is_one_of(letter, ALPHANUMERIC))
			class.name[i] = ascii_lower(letter);
		else if (letter == '-' || letter == '_')
			class.name[i] = '-';
		else
			break;
	}
	return class.name[0] ? class : named("unknown-crash");
}

struct bug_class bug_class_of_runtime_error(struct slice message)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_errors); i++)
		if (slice_find(message, runtime_errors[i].words))
			return named(runtime_errors[i].name);
	return named(UNCLASSED_BEHAVIOR);
}
