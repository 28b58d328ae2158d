#include "frontend/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The longest text that the error object stores. */
enum { LONGEST_TEXT = 1024 };

int fail(struct vitro_error *err, enum vitro_code code, const char *hint, const char *format, ...)
{
	char message[LONGEST_TEXT];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	vitro_error_set(err, code, message, hint);
	return code;
}

int fail_errno(struct vitro_error *err, const char *format, ...)
{
	const int cause = errno;
	char what[LONGEST_TEXT];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	errno = cause;
	return fail(err, cause == ENOENT || cause == ENOTDIR ? VITRO_E_NO_SUCH_PATH : VITRO_E_IO,
		    NULL, "%s: %m", what);
}

int fail_memory(struct vitro_error *err)
{
	vitro_error_set(err, VITRO_E_IO, "out of memory", NULL);
	return VITRO_E_IO;
}

int fail_hint(struct vitro_error *err, const char *format, ...)
{
	char hint[LONGEST_TEXT];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(hint, sizeof(hint), format, arguments);
	va_end(arguments);
	return vitro_error_set(err, vitro_error_code(err), vitro_error_message(err), hint);
}
