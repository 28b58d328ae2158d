/* Assigns to a string that its structure owns. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Replaces `*field` with a copy of `text`, which may be NULL. */
static inline int set_text(char **field, const char *text, struct vitro_error *err)
{
	char *copy = text ? strdup(text) : NULL;

	if (text && !copy)
		return error_no_memory(err);
	free(*field);
	*field = copy;
	return 0;
}
