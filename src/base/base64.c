#include "base/base64.h"

int base64_encode(const char *bytes, size_t size, struct buffer *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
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
