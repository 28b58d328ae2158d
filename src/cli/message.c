#include "message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

__attribute__((format(printf, 1, 0))) static char *expand(const char *format, va_list arguments)
{
	char *text;

	return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

int fail_memory(struct vitro_error *err)
{
	vitro_error_set(err, VITRO_E_IO, "out of memory", NULL);
	return VITRO_E_IO;
}

int fail(struct vitro_error *err, enum vitro_code code, const char *hint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *message = expand(format, arguments);
	va_end(arguments);

	char *own_hint = hint ? strdup(hint) : NULL;

	vitro_error_set(err, code, message ? message : "out of memory", own_hint);
	free(own_hint);
	free(message);
	return code;
}

int fail_errno(struct vitro_error *err, const char *format, ...)
{
	int cause = errno;
	enum vitro_code code =
		cause == ENOENT || cause == ENOTDIR ? VITRO_E_NO_SUCH_PATH : VITRO_E_IO;
	va_list arguments;

	va_start(arguments, format);
	char *what = expand(format, arguments);
	va_end(arguments);

	fail(err, code, NULL, "%s: %s", what ? what : "failed", strerror(cause));
	free(what);
	return code;
}

int fail_hint(struct vitro_error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *hint = expand(format, arguments);
	va_end(arguments);

	int code = fail(err, vitro_error_code(err), hint, "%s", vitro_error_message(err));

	free(hint);
	return code;
}

__attribute__((format(printf, 2, 0))) static void say_line(const char *label, const char *format,
							   va_list arguments)
{
	char *line = expand(format, arguments);

	fputs(label, stderr);
	text_write(stderr, line ? line : "out of memory");
	fputc('\n', stderr);
	free(line);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_line("vitro: ", format, arguments);
	va_end(arguments);
}

void say_hint(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_line("hint: ", format, arguments);
	va_end(arguments);
}

void say_error(const struct vitro_error *err)
{
	say("%s", vitro_error_message(err));
	if (*vitro_error_hint(err))
		say_hint("%s", vitro_error_hint(err));
}
