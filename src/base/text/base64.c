#include "base/text/base64.h"

#include <stdint.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

int base64_encode(const char *bytes, size_t size, struct buffer *out)
{
	size_t length = out->size;

	TRY(buffer_reserve(out, size / 3 * 4 + 4));
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < size ? (unsigned char)bytes[at + i] : 0U);
		for (size_t i = 0; i < 4; i++)
			out->data[length++] =
				(char)(at + i <= size ? digits[(group >> (18 - 6 * i)) & 63] : '=');
	}
	buffer_resize(out, length);
	return 0;
}

int base64_decode(const char *text, size_t size, struct buffer *out)
{
	size_t length = out->size, at = 0;
	uint32_t held = 0, bits = 0;

	TRY(buffer_reserve(out, size));
	for (; at < size && text[at]; at++) {
		const char *digit = strchr(digits, text[at]);

		if (!digit && !strchr(" \t\r\n", text[at]))
			break;
		if (!digit)
			continue;
		held = held << 6 | (uint32_t)(digit - digits);
		bits += 6;
		if (bits >= 8) {
			bits -= 8;
			out->data[length++] = (char)(held >> bits);
		}
	}
	while (at < size && text[at] && strchr("= \t\r\n", text[at]))
		at++;
	buffer_resize(out, length);
	errno = EINVAL;
	return at < size || bits == 6 ? -1 : 0;
}
