#include "workflow/repro/parse/bug_class.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text/ascii.h"
#include "data/repro/headline_classes.list.h"
#include "data/repro/message_classes.list.h"
#include "data/repro/runtime_error_classes.list.h"

struct class_pattern {
	const char *words;
	const char *name;
};

static const struct class_pattern headlines[] = { DATA_HEADLINE_CLASSES };

static const struct class_pattern runtime_errors[] = { DATA_RUNTIME_ERROR_CLASSES };

static const struct {
	const char *runtime;
	const char *start;
	const char *name;
} messages[] = { DATA_MESSAGE_CLASSES };

struct bug_class bug_class_named(const char *name)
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
			return bug_class_named(headlines[i].name);
	if (slice_find(headline, "byte(s) leaked in"))
		return bug_class_named("memory-leak");
	for (size_t i = 0; i < headline.size && i < sizeof(class.name) - 1; i++) {
		const char letter = headline.at[i];

		if (is_one_of(letter, ALPHANUMERIC))
			class.name[i] = ascii_lower(letter);
		else if (letter == '-' || letter == '_')
			class.name[i] = '-';
		else
			break;
	}
	return class.name[0] ? class : bug_class_named("unknown-crash");
}

struct bug_class bug_class_of_runtime_error(struct slice message)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_errors); i++)
		if (slice_find(message, runtime_errors[i].words))
			return bug_class_named(runtime_errors[i].name);
	return bug_class_named(UNCLASSED_BEHAVIOR);
}

struct bug_class bug_class_of_message(const char *runtime, struct slice message)
{
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		if (strcmp(messages[i].runtime, runtime) == 0 &&
		    slice_starts(message, messages[i].start))
			return bug_class_named(messages[i].name);
	return bug_class_named("unknown-crash");
}

/* JSONDecodeError has words that begin at J, D and E. */
static bool begins_word(struct slice name, size_t i)
{
	return i > 0 && (!is_one_of(name.at[i - 1], ALPHANUMERIC) ||
			 (is_one_of(name.at[i], UPPER_CASE) &&
			  (!is_one_of(name.at[i - 1], UPPER_CASE) ||
			   (i + 1 < name.size && is_one_of(name.at[i + 1], LOWER_CASE)))));
}

struct bug_class bug_class_of_type(struct slice type)
{
	struct bug_class class = { 0 };
	struct slice name = type;
	size_t size = 0;

	/* Python writes a class inside a function as f.<locals>.Name. */
	while (slice_skip_past(&name, ".<locals>."))
		continue;
	name = slice_before(name, "<");
	for (const char *separator = ".:$"; *separator; separator++)
		name = slice_after_last(name, *separator);
	for (size_t i = 0; i < name.size && size + 2 < sizeof(class.name); i++) {
		if (!is_one_of(name.at[i], ALPHANUMERIC))
			continue;
		if (size > 0 && begins_word(name, i))
			class.name[size++] = '-';
		class.name[size++] = ascii_lower(name.at[i]);
	}
	return size ? class : bug_class_named("exception");
}
