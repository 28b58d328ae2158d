/* Formats quantities and report members for display. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Returned by value, so that format_size(n).text can be an argument. */
struct formatted {
	char text[32];
};

/* 512 B, 1.5 MiB, 2 GiB */
struct formatted format_size(double bytes);
/* 250ms, 1.5s, 2m05s, 3h07m */
struct formatted format_duration(double ms);
/* A whole number, or a fraction with few digits. */
struct formatted format_number(double number);
/* Formats a member with one of the functions above, or gives "-" if it is null or absent. */
struct formatted format_member(const json_t *object, const char *key,
			       struct formatted (*format)(double));

/* Writes an array of strings as a shell-quoted command line. */
void format_write_argv(FILE *out, const json_t *argv);
