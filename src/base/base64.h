#pragma once

#include "base/buffer.h"

/* Appends to `out`, with padding. */
int base64_encode(const char *bytes, size_t size, struct buffer *out);
