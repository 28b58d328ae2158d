#include "json/io.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text/utf8.h"
#include "json/limits.h"

/* Jansson's own error code is not set for most of the allocations that can fail. */
json_t *json_read(const char *text, size_t size, size_t flags, json_error_t *problem)
{
	const size_t bom = utf8_bom_size(text, size);
	json_t *value;

	if (json_has_too_many_values(text, size)) {
		if (problem) {
			*problem = (json_error_t){ .line = 1, .column = 1 };
			snprintf(problem->text, sizeof(problem->text),
				 "it has more than %zu JSON values", json_max_values(size));
		}
		errno = EFBIG;
		return NULL;
	}
	errno = 0;
	value = json_loadb(text + bom, size - bom, flags, problem);
	if (!value && errno != ENOMEM)
		errno = EBADMSG;
	return value;
}

/*
 * Allocates the result itself, partly because the caller may have given Jansson another allocator.
 */
char *json_write(const json_t *value, size_t flags)
{
	const size_t size = value ? json_dumpb(value, NULL, 0, flags) : 0;
	AUTO_FREE char *text = size > 0 ? malloc(size + 1) : NULL;

	if (!text || json_dumpb(value, text, size, flags) != size)
		return NULL;
	text[size] = '\0';
	return take_pointer(&text);
}
