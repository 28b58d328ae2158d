/* Reports a front end's own errors through the library's error object. */
#pragma once

#include <vitro.h>

/* Each fills `err` and returns its code. Arguments may point into `err`; `hint` may be NULL. */
__attribute__((format(printf, 4, 5))) int fail(struct vitro_error *err, enum vitro_code code,
					       const char *hint, const char *format, ...);
__attribute__((format(printf, 2, 3))) int fail_errno(struct vitro_error *err, const char *format,
						     ...);
int fail_memory(struct vitro_error *err);
/* Replaces the hint of an error. */
__attribute__((format(printf, 2, 3))) int fail_hint(struct vitro_error *err, const char *format,
						    ...);
