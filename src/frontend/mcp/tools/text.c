#include "frontend/mcp/tools/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/utf8.h"
#include "frontend/visible.h"

#define REPLACEMENT "\xef\xbf\xbd"

static json_t *replace_invalid_utf8(const char *bytes, size_t size)
{
	char *text = malloc(size * strlen(REPLACEMENT));
	char *end = text;

	if (!text)
		return NULL;
	for (size_t at = 0; at < size; at++) {
		const size_t valid = utf8_valid_prefix(bytes + at, size - at);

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
		string = utf8_is_valid(prose->bytes, prose->size)
				 ? json_stringn_nocheck(prose->bytes, prose->size)
				 : replace_invalid_utf8(prose->bytes, prose->size);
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

json_t *prose_line(const char *text)
{
	struct prose prose;

	if (!prose_begin(&prose))
		return NULL;
	text_write(prose.out, text);
	return prose_finish(&prose);
}
