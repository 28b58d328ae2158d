/* Base64 encoding and decoding for tool arguments and results. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

json_t *base64_to_json_string(const char *bytes, size_t size);
/* White space is skipped. `bytes` needs room for `size`. Returns the count, or -1 if invalid. */
ssize_t base64_decode_text(const char *text, size_t size, char *bytes);
