/* Builds JSON values from untrusted bytes. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"

#define AUTO_JSON AUTO(json_decrefp)

/* Each returns NULL if memory ran out. Invalid UTF-8 becomes U+FFFD. */
json_t *json_bytes(const char *bytes, size_t size);
json_t *json_text(const char *text);
json_t *json_text_or_null(const char *text);
json_t *json_base64(const char *bytes, size_t size);
/* In both, `secrets` may be NULL. A NULL `text` gives NULL. */
json_t *json_masked_text(const char *text, const struct strlist *secrets);
json_t *json_masked_list(const struct strlist *list, const struct strlist *secrets);
/* Returns JSON null if `value` is negative. */
json_t *json_integer_or_null(int64_t value);
/* Returns milliseconds rounded down to the microsecond, or JSON null if `ns` is negative. */
json_t *json_milliseconds(int64_t ns);
json_t *json_time(int64_t unix_time);

/*
 * Adds a member and returns `object`. Takes ownership of both, and returns NULL if either is NULL.
 */
json_t *json_with(json_t *object, const char *key, json_t *value);
/* Does the same for the next item of an array. */
json_t *json_with_item(json_t *array, json_t *item);

/*
 * Both serialise to one line of ASCII, which no terminal interprets. They take ownership of
 * `value`, which may be NULL.
 */
char *json_line(json_t *value);
int json_report(json_t *value, char **text, struct vitro_error *err);
