/* Formats quantities and report members for display. */
#pragma once

#include "base/text/quantity.h"
#include <jansson.h>
#include <stdio.h>

/* A table shows this much of the ID of a sandbox or an image. */
enum { SHORT_ID_SIZE = 12 };

/* describe_size() for a JSON number. */
struct quantity format_size(double bytes);
/* 250ms, 1.5s, 2m05s, 3h07m */
struct quantity format_duration(double ms);
/* A whole number, or a fraction with few digits. */
struct quantity format_number(double number);
/* Formats a member with one of the functions above, or gives "-" if it is null or absent. */
struct quantity format_member(const json_t *object, const char *key,
			      struct quantity (*format)(double));

/* Writes an array of strings as a shell-quoted command line. */
void format_write_argv(FILE *out, const json_t *argv);
