/* Wraps Jansson's parser and serialiser to be safe on untrusted text and when memory runs out. */
#pragma once

#include <jansson.h>

/*
 * Like json_loadb(), within the limits of json/limits.h. It ignores a byte order mark, as RFC 8259
 * allows. On failure, errno is ENOMEM, EFBIG if a limit is exceeded, or EBADMSG if the text is not
 * JSON.
 */
json_t *json_read(const char *text, size_t size, size_t flags, json_error_t *problem);
/* Like json_dumps(), but never drops part of a key when memory runs out. `value` may be NULL. */
char *json_write(const json_t *value, size_t flags);
