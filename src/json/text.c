#include "json/text.h"

#include <string.h>
#include <time.h>

#include "base/secrets/mask.h"
#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "json/io.h"

json_t *json_bytes(const char *bytes, size_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t valid;

	while ((valid = utf8_valid_prefix(bytes, size)) < size) {
		uint32_t code;
		const size_t skip =
			valid + (size_t)-utf8_decode(bytes + valid, size - valid, &code);

		if (buffer_append(&text, bytes, valid) < 0 ||
		    buffer_append(&text, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT)) < 0)
			return NULL;
		bytes += skip;
		size -= skip;
	}
	if (text.size == 0)
		return json_stringn_nocheck(size ? bytes : "", size);
	return buffer_append(&text, bytes, size) < 0 ? NULL
						     : json_stringn_nocheck(text.data, text.size);
}

json_t *json_text(const char *text)
{
	return text ? json_bytes(text, strlen(text)) : NULL;
}

json_t *json_text_or_null(const char *text)
{
	return text ? json_text(text) : json_null();
}

json_t *json_base64(const char *bytes, size_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return base64_encode(bytes, size, &text) < 0 ? NULL
						     : json_stringn_nocheck(text.data, text.size);
}

json_t *json_masked_text(const char *text, const struct strlist *secrets)
{
	AUTO_FREE char *masked = text && secrets ? mask_text(secrets, text) : NULL;

	return json_text(secrets ? masked : text);
}

json_t *json_masked_list(const struct strlist *list, const struct strlist *secrets)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++) {
		AUTO_FREE char *masked = secrets ? mask_copy(&mask, list->items[i]) : NULL;

		array = json_with_item(array, json_text(secrets ? masked : list->items[i]));
	}
	return array;
}

json_t *json_integer_or_null(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

json_t *json_milliseconds(int64_t ns)
{
	const int64_t us = ns / 1000;

	return ns < 0 ? json_null() : json_real((double)us / 1000);
}

json_t *json_time(int64_t unix_time)
{
	const time_t seconds = unix_time;
	struct tm parts;
	char text[40];

	if (!gmtime_r(&seconds, &parts) || strftime(text, sizeof(text), "%FT%TZ", &parts) == 0)
		return json_null();
	return json_string(text);
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value) == 0)
		return object;
	json_decref(object);
	return NULL;
}

json_t *json_with_item(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) == 0)
		return array;
	json_decref(array);
	return NULL;
}

char *json_line(json_t *value)
{
	AUTO_JSON json_t *owned = value;

	return json_write(owned, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

int json_report(json_t *value, char **text, struct vitro_error *err)
{
	*text = json_line(value);
	return *text ? 0 : error_no_memory(err);
}
