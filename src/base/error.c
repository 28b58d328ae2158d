#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_describe(struct vitro_error *err, int code, int cause, const char *format, ...)
{
	char text[sizeof(err->message) - 100];
	char reason[96];
	int saved = errno;
	va_list arguments;

	if (!err)
		return;
	/*
	 * Format into a temporary, because the arguments may point to the message being replaced.
	 */
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(err->message, sizeof(err->message), "%s%s%.95s", text, cause ? ": " : "",
		 cause ? strerror_r(cause, reason, sizeof(reason)) : "");
	err->code = code;
	err->cause = cause;
	err->fault = FAULT_PLAIN;
	err->client_error = CLIENT_ERROR_OTHER;
	err->hint[0] = '\0';
	errno = saved;
}

void error_describe_no_memory(struct vitro_error *err)
{
	error_describe(err, VITRO_E_IO, 0, "out of memory");
	if (err)
		err->cause = ENOMEM;
}

void error_hint(struct vitro_error *err, const char *format, ...)
{
	va_list arguments;

	if (!err)
		return;
	va_start(arguments, format);
	vsnprintf(err->hint, sizeof(err->hint), format, arguments);
	va_end(arguments);
}

int error_copy(struct vitro_error *err, const struct vitro_error *from)
{
	if (err)
		*err = *from;
	return from->code;
}
