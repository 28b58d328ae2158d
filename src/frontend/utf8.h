/* UTF-8 decoding and validation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_LONGEST 4

/* Returns the size of the character at `bytes`, or 0 if it is invalid. Never reads past a NUL. */
size_t utf8_decode(const char *bytes, size_t room, uint32_t *code);
size_t utf8_valid_prefix(const char *bytes, size_t size);
bool utf8_is_valid(const char *bytes, size_t size);
