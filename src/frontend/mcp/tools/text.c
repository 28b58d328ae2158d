#include "frontend/mcp/tools/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text/invisible.h"
#include "json/text.h"

bool text_builder_begin(struct text_builder *builder)
{
	*builder = (struct text_builder){ 0 };
	builder->out = open_memstream(&builder->bytes, &builder->size);
	return builder->out != NULL;
}

void text_builder_end_line(struct text_builder *builder)
{
	if (fflush(builder->out) == 0 && builder->size > 0 &&
	    builder->bytes[builder->size - 1] != '\n')
		fputc('\n', builder->out);
}

void text_builder_mark_cut(struct text_builder *builder, uint64_t cut, uint64_t total)
{
	text_builder_end_line(builder);
	fprintf(builder->out, "[... %" PRIu64 " of %" PRIu64 " bytes were cut here ...]\n", cut,
		total);
}

json_t *text_builder_finish(struct text_builder *builder)
{
	const bool is_whole = !ferror(builder->out);
	json_t *string = NULL;

	if (fclose(builder->out) == 0 && is_whole)
		string = json_bytes(builder->bytes, builder->size);
	free(builder->bytes);
	return string;
}

json_t *text_printf(const char *format, ...)
{
	struct text_builder builder;
	va_list arguments;

	if (!text_builder_begin(&builder))
		return NULL;
	va_start(arguments, format);
	vfprintf(builder.out, format, arguments);
	va_end(arguments);
	return text_builder_finish(&builder);
}

json_t *text_escaped_line(const char *text)
{
	struct text_builder builder;

	if (!text_builder_begin(&builder))
		return NULL;
	text_write(builder.out, text);
	return text_builder_finish(&builder);
}
