/* Quantities and report members as people read them. */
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
/* A member through one of the above, or "-" if it is null or absent. */
struct formatted format_member(const json_t *object, const char *key,
			       struct formatted (*format)(double));

/* An array of strings, as a command that a shell would split the same way. */
void format_write_argv(FILE *out, const json_t *argv);
