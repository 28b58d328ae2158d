/* vitro's own words: errors to hand upwards, and lines on stderr. */
#pragma once

#include <vitro.h>

/* The exit status when vitro itself fails or is called wrongly. */
enum { STATUS_FAILED = 125 };

/* Each fills `err` and returns its code. Arguments may point into `err`; `hint` may be NULL. */
__attribute__((format(printf, 4, 5))) int fail(struct vitro_error *err, enum vitro_code code,
					       const char *hint, const char *format, ...);
__attribute__((format(printf, 2, 3))) int fail_errno(struct vitro_error *err, const char *format,
						     ...);
int fail_memory(struct vitro_error *err);
/* Replaces the hint of an error. */
__attribute__((format(printf, 2, 3))) int fail_hint(struct vitro_error *err, const char *format,
						    ...);

/* One escaped line, after "vitro: " or "hint: ". */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 1, 2))) void say_hint(const char *format, ...);
void say_error(const struct vitro_error *err);
