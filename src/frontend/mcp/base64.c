#include "frontend/mcp/base64.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

json_t *base64_to_json_string(const char *bytes, size_t size)
{
	char *text = malloc(size / 3 * 4 + 4);
	size_t count = 0;

	if (!text)
		return NULL;
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < size ? (unsigned char)bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			text[count++] =
				(char)(at + i > size ? '=' : digits[group >> (18 - 6 * i) & 63]);
	}

	json_t *string = json_stringn_nocheck(text, count);

	free(text);
	return string;
}

ssize_t base64_decode_text(const char *text, size_t size, char *bytes)
{
	bool is_padded = false;
	uint32_t held = 0, bits = 0;
	ssize_t count = 0;

	for (size_t at = 0; at < size; at++) {
		const char *digit = memchr(digits, text[at], sizeof(digits) - 1);

		is_padded |= text[at] == '=';
		if (text[at] == '=' || isspace((unsigned char)text[at]))
			continue;
		if (!digit || is_padded)
			return -1;
		held = held << 6 | (uint32_t)(digit - digits);
		bits += 6;
		if (bits >= 8) {
			bits -= 8;
			bytes[count++] = (char)(held >> bits);
		}
	}
	return bits == 6 ? -1 : count;
}
