#include "prose.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* 0 if no valid character starts here. */
static size_t character_size(const char *bytes, size_t room)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char first = (unsigned char)bytes[0];
	const size_t size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
	uint32_t code = first & (0x7fU >> size);

	if (first < 0x80)
		return 1;
	if (first < 0xc0 || first > 0xf4 || size > room)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code < least[size] || code > 0x10ffff || (code >> 11) == (0xd800 >> 11) ? 0 : size;
}

static size_t valid_prefix(const char *bytes, size_t size)
{
	size_t at = 0, step;

	while (at < size && (step = character_size(bytes + at, size - at)) > 0)
		at += step;
	return at;
}

bool is_valid_utf8(const char *bytes, size_t size)
{
	return valid_prefix(bytes, size) == size;
}

static json_t *mended(const char *bytes, size_t size)
{
	char *text = malloc(size * strlen(REPLACEMENT));
	char *end = text;

	if (!text)
		return NULL;
	for (size_t at = 0; at < size; at++) {
		const size_t valid = valid_prefix(bytes + at, size - at);

		end = mempcpy(end, bytes + at, valid);
		at += valid;
		if (at < size)
			end = mempcpy(end, REPLACEMENT, strlen(REPLACEMENT));
	}

	json_t *string = json_stringn_nocheck(text, (size_t)(end - text));

	free(text);
	return string;
}

bool prose_begin(struct prose *prose)
{
	*prose = (struct prose){ 0 };
	prose->out = open_memstream(&prose->bytes, &prose->size);
	return prose->out != NULL;
}

void prose_end_line(struct prose *prose)
{
	if (fflush(prose->out) == 0 && prose->size > 0 && prose->bytes[prose->size - 1] != '\n')
		fputc('\n', prose->out);
}

void prose_mark_cut(struct prose *prose, uint64_t cut, uint64_t total)
{
	prose_end_line(prose);
	fprintf(prose->out, "[... %" PRIu64 " of %" PRIu64 " bytes were cut here ...]\n", cut,
		total);
}

json_t *prose_finish(struct prose *prose)
{
	const bool is_whole = !ferror(prose->out);
	json_t *string = NULL;

	if (fclose(prose->out) == 0 && is_whole)
		string = is_valid_utf8(prose->bytes, prose->size)
				 ? json_stringn_nocheck(prose->bytes, prose->size)
				 : mended(prose->bytes, prose->size);
	free(prose->bytes);
	return string;
}

json_t *prose_of(const char *format, ...)
{
	struct prose prose;
	va_list arguments;

	if (!prose_begin(&prose))
		return NULL;
	va_start(arguments, format);
	vfprintf(prose.out, format, arguments);
	va_end(arguments);
	return prose_finish(&prose);
}
