#include "workflow/repro/parse/bug_class.h"

#include <stdio.h>

#include "base/cleanup.h"

struct class_pattern {
	const char *words;
	const char *name;
};

/* Matched as prefixes. Any other headline starts with its class. */
static const struct class_pattern headlines[] = {
	{ "attempting double-free", "double-free" },
	{ "attempting free on address", "bad-free" },
	{ "attempting to call malloc_usable_size", "bad-malloc-usable-size" },
	{ "attempting to call __sanitizer_get_allocated_size", "bad-allocated-size" },
	{ "requested allocation size", "allocation-size-too-big" },
	{ "allocator is out of memory", "out-of-memory" },
	{ "out of memory", "out-of-memory" },
	{ "specified RSS limit exceeded", "out-of-memory" },
	{ "rss-limit-exceeded", "out-of-memory" },
	{ "calloc parameters overflow", "calloc-overflow" },
	{ "reallocarray parameters overflow", "reallocarray-overflow" },
	{ "invalid alignment requested", "invalid-allocation-alignment" },
	{ "invalid allocation alignment", "invalid-allocation-alignment" },
	{ "detected memory leaks", "memory-leak" },
	{ "ABRT", "abort" },
	{ "ILL", "illegal-instruction" },
	{ "BUS", "bus-error" },
	{ "data race", "data-race" },
	{ "race on ", "data-race" },
	{ "thread leak", "thread-leak" },
	{ "destroy of a locked mutex", "mutex-destroy-locked" },
	{ "double lock of a mutex", "mutex-double-lock" },
	{ "use of an invalid mutex", "mutex-invalid-access" },
	{ "unlock of an unlocked mutex", "mutex-bad-unlock" },
	{ "read lock of a write locked mutex", "mutex-bad-read-lock" },
	{ "read unlock of a write locked mutex", "mutex-bad-read-unlock" },
	{ "signal-unsafe call", "signal-unsafe-call" },
	{ "signal handler spoils errno", "errno-in-signal-handler" },
	{ "deadly signal", "deadly-signal" },
	{ "fuzz target exited", "fuzz-target-exited" },
	{ "fuzz target overwrites its const input", "overwrites-const-input" },
	{ "overwrites-const-input", "overwrites-const-input" },
};

/*
 * Matched anywhere in the message; the first match wins. The names are those of
 * report_error_type=1.
 */
static const struct class_pattern runtime_errors[] = {
	{ "unsigned integer overflow", "unsigned-integer-overflow" },
	{ "signed integer overflow", "signed-integer-overflow" },
	{ "negation of ", "signed-integer-overflow" },
	{ "by -1 cannot be represented", "signed-integer-overflow" },
	{ "division by zero", "integer-divide-by-zero" },
	{ "shift exponent", "invalid-shift-exponent" },
	{ "left shift of", "invalid-shift-base" },
	{ "out of bounds for type", "out-of-bounds-index" },
	{ "null pointer passed as argument", "invalid-null-argument" },
	{ "null pointer returned from", "invalid-null-return" },
	{ "applying zero offset to null", "nullptr-with-offset" },
	{ "produced null pointer", "nullptr-after-nonzero-offset" },
	{ "applying non-zero offset", "nullptr-with-nonzero-offset" },
	{ "null pointer of type", "null-pointer-use" },
	{ "misaligned address", "misaligned-pointer-use" },
	{ "with insufficient space", "insufficient-object-size" },
	{ "overflowed to", "pointer-overflow" },
	{ "outside the range of representable", "float-cast-overflow" },
	{ "not a valid value for type 'bool'", "invalid-bool-load" },
	{ "not a valid value for type '_Bool'", "invalid-bool-load" },
	{ "not a valid value for type", "invalid-enum-load" },
	{ "variable length array bound", "non-positive-vla-index" },
	{ "reached an unreachable program point", "unreachable-call" },
	{ "reached the end of a value-returning function", "missing-return" },
	{ "does not point to an object of type", "dynamic-type-mismatch" },
	{ "through pointer to incorrect function type", "function-type-mismatch" },
	{ "passing zero to", "invalid-builtin-use" },
	{ "implicit conversion from type", "implicit-conversion" },
};

static struct bug_class named(const char *name)
{
	struct bug_class class;

	snprintf(class.name, sizeof(class.name), "%s", name);
	return class;
}

struct bug_class bug_class_of_headline(struct text headline)
{
	struct bug_class class = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(headlines); i++)
		if (text_starts(headline, headlines[i].words))
			return named(headlines[i].name);
	if (text_find(headline, "byte(s) leaked in"))
		return named("memory-leak");
	for (size_t i = 0; i < headline.size && i < sizeof(class.name) - 1; i++) {
		const char letter = headline.at[i];

		if (letter >= 'A' && letter <= 'Z')
			class.name[i] = (char)(letter - 'A' + 'a');
		else if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
			class.name[i] = letter;
		else if (letter == '-' || letter == '_')
			class.name[i] = '-';
		else
			break;
	}
	return class.name[0] ? class : named("unknown-crash");
}

struct bug_class bug_class_of_runtime_error(struct text message)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_errors); i++)
		if (text_find(message, runtime_errors[i].words))
			return named(runtime_errors[i].name);
	return named(UNCLASSED_BEHAVIOR);
}
