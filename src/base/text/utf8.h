/*
 * Decodes, validates and cuts UTF-8. mbrtowc() cannot do this for a library, because it depends on
 * the program's locale.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_LONGEST 4
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/*
 * Returns the size of the character at `bytes`, or if it is invalid, minus the number of bytes that
 * one replacement character stands for. `room` must not be 0. Never reads past a NUL.
 */
int utf8_decode(const char *bytes, size_t room, uint32_t *code);
size_t utf8_valid_prefix(const char *bytes, size_t size);
bool utf8_is_valid(const char *bytes, size_t size);
/* Returns the number of characters in valid UTF-8. */
size_t utf8_length(const char *text, size_t size);

/*
 * These move the offset `at` to a character boundary, so that a cut there splits no character. They
 * move it by at most three bytes, so the text need not be valid. `text[at]` must be readable for
 * utf8_round_down().
 */
size_t utf8_round_down(const char *text, size_t at);
size_t utf8_round_up(const char *text, size_t size, size_t at);

/* Returns the size of the byte order mark that `bytes` start with, or 0. */
size_t utf8_bom_size(const char *bytes, size_t size);
