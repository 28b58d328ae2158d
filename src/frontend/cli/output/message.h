/* Prints vitro's own messages on stderr. */
#pragma once

#include <vitro.h>

/* The exit status when vitro itself fails or is called wrongly. */
enum { STATUS_FAILED = 125 };

/* Each prints one escaped line, prefixed with "vitro: " or "hint: ". */
__attribute__((format(printf, 1, 2))) void print_message(const char *format, ...);
__attribute__((format(printf, 1, 2))) void print_hint(const char *format, ...);
void print_error(const struct vitro_error *err);
