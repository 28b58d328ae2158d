#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

int failure(struct vitro_error *err, enum vitro_code code, const char *hint, const char *format,
	    ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	vitro_error_set(err, code, message, hint);
	return code;
}

int failure_of_memory(struct vitro_error *err)
{
	return failure(err, VITRO_E_IO, NULL, "out of memory");
}
