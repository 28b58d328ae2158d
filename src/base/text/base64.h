/* Base64 encoding and decoding. */
#pragma once

#include "base/buffer.h"

/* Appends to `out`, with padding. */
int base64_encode(const char *bytes, size_t size, struct buffer *out);
/*
 * Appends to `out`. White space is skipped, and padding may be missing. Other input fails with
 * EINVAL.
 */
int base64_decode(const char *text, size_t size, struct buffer *out);
