/* Base64 encoding and decoding for tool arguments and results. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

json_t *string_in_base64(const char *bytes, size_t size);
/* White space is skipped. `bytes` needs room for `size`. Returns the count, or -1 if invalid. */
ssize_t bytes_of_base64(const char *text, size_t size, char *bytes);
