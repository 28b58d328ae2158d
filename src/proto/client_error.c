#include "proto/client_error.h"

#include <string.h>

#include "data/engine/client_errors.list.h"

static const struct {
	const char *phrase;
	enum client_error client_error;
	bool is_of_registry;
} phrases[] = { DATA_CLIENT_ERRORS };

static bool is_in_any(const char *phrase, const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		if (strcasestr(texts->items[i], phrase))
			return true;
	return false;
}

enum client_error client_error_classify(const char *errors, const struct strlist *given,
					bool uses_registry)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if ((uses_registry || !phrases[i].is_of_registry) &&
		    strcasestr(errors, phrases[i].phrase) && !is_in_any(phrases[i].phrase, given))
			return phrases[i].client_error;
	return CLIENT_ERROR_OTHER;
}
