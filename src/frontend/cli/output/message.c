#include "frontend/cli/output/message.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text/format.h"
#include "frontend/cli/output/text.h"

/* Takes ownership of `line`, which is NULL if memory ran out. */
static void print_line(const char *label, char *line)
{
	fputs(label, stderr);
	text_write(stderr, line ? line : "out of memory");
	fputc('\n', stderr);
	free(line);
}

void print_message(const char *format, ...)
{
	print_line("vitro: ", FORMAT_ARGUMENTS(format));
}

void print_hint(const char *format, ...)
{
	print_line("hint: ", FORMAT_ARGUMENTS(format));
}

void print_error(const struct vitro_error *err)
{
	print_message("%s", vitro_error_message(err));
	if (*vitro_error_hint(err))
		print_hint("%s", vitro_error_hint(err));
}
