#include "base/text/utf8.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

int utf8_decode(const char *bytes, size_t room, uint32_t *code)
{
	const unsigned char *at = (const unsigned char *)bytes;
	const int size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
	/* The second byte rules out overlong forms, surrogates and all above U+10FFFF. */
	unsigned low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	unsigned high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	*code = at[0];
	if (at[0] < 0x80)
		return 1;
	if (at[0] < 0xc2 || at[0] > 0xf4)
		return -1;
	*code &= 0x7fU >> size;
	for (int i = 1; i < size; i++, low = 0x80, high = 0xbf) {
		if ((size_t)i == room || at[i] < low || at[i] > high)
			return -i;
		*code = *code << 6 | (at[i] & 0x3fU);
	}
	return size;
}

size_t utf8_valid_prefix(const char *bytes, size_t size)
{
	size_t at = 0;
	uint32_t code;
	int step;

	while (at < size && (step = utf8_decode(bytes + at, size - at, &code)) > 0)
		at += (size_t)step;
	return at;
}

bool utf8_is_valid(const char *bytes, size_t size)
{
	return utf8_valid_prefix(bytes, size) == size;
}

size_t utf8_length(const char *text, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size; i++)
		length += !is_continuation(text[i]);
	return length;
}

size_t utf8_round_down(const char *text, size_t at)
{
	for (int i = 1; i < UTF8_LONGEST && at > 0 && is_continuation(text[at]); i++)
		at--;
	return at;
}

size_t utf8_round_up(const char *text, size_t size, size_t at)
{
	for (int i = 1; i < UTF8_LONGEST && at < size && is_continuation(text[at]); i++)
		at++;
	return at;
}

size_t utf8_bom_size(const char *bytes, size_t size)
{
	return size >= strlen(BOM) && memcmp(bytes, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
}
