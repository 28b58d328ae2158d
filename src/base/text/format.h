/* Makes new strings from arguments and from lists. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "base/strlist.h"

/*
 * `format` is the function's last named parameter. Gives a new string, or NULL if memory ran out.
 */
#define FORMAT_ARGUMENTS(format)                               \
	({                                                     \
		va_list arguments_;                            \
		char *text_;                                   \
		va_start(arguments_, format);                  \
		if (vasprintf(&text_, format, arguments_) < 0) \
			text_ = NULL;                          \
		va_end(arguments_);                            \
		text_;                                         \
	})

/* Returns NULL if memory ran out. */
char *format_list(const struct strlist *list, const char *separator);
