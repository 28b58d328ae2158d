#include "frontend/utf8.h"

size_t utf8_decode(const char *bytes, size_t room, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char first = (unsigned char)bytes[0];
	const size_t size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;

	*code = first;
	if (first < 0x80)
		return 1;
	if (first < 0xc0 || first > 0xf4 || size > room)
		return 0;
	*code &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

size_t utf8_valid_prefix(const char *bytes, size_t size)
{
	size_t at = 0, step;
	uint32_t code;

	while (at < size && (step = utf8_decode(bytes + at, size - at, &code)) > 0)
		at += step;
	return at;
}

bool utf8_is_valid(const char *bytes, size_t size)
{
	return utf8_valid_prefix(bytes, size) == size;
}
