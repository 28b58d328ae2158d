#include "frontend/cli/args/values.h"

#include <string.h>

#include "base/error.h"

int value_parse_copy_out(const char *text, struct pair *paths, struct vitro_error *err)
{
	const char *colon = strchr(text, ':');

	if (!colon || colon == text || !colon[1])
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not PATH:DST", text), err,
			"give the path in the sandbox and the local destination, as in a.out:./a.out");
	return value_split(text, colon, paths, err);
}

const char *value_find_sandbox_colon(const char *operand)
{
	/* A sandbox name never contains a slash or starts with a dot. */
	const char *end = operand + strcspn(operand, ":/");

	return *end == ':' && end != operand && *operand != '.' ? end : NULL;
}
