#include "frontend/cli/output/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "frontend/cli/output/text.h"

__attribute__((format(printf, 2, 0))) static void print_line(const char *label, const char *format,
							     va_list arguments)
{
	char *line;

	if (vasprintf(&line, format, arguments) < 0)
		line = NULL;
	fputs(label, stderr);
	text_write(stderr, line ? line : "out of memory");
	fputc('\n', stderr);
	free(line);
}

void print_message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("vitro: ", format, arguments);
	va_end(arguments);
}

void print_hint(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("hint: ", format, arguments);
	va_end(arguments);
}

void print_error(const struct vitro_error *err)
{
	print_message("%s", vitro_error_message(err));
	if (*vitro_error_hint(err))
		print_hint("%s", vitro_error_hint(err));
}
