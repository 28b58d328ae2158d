#include "frontend/mcp/rpc/lenient_json.h"

#include <ctype.h>
#include <float.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL, ESCAPE_SIZE = 6 };
enum half { NO_HALF, HIGH_HALF, LOW_HALF };

/* Which half of a surrogate pair is escaped here. */
static enum half half_at(const char *at, const char *end)
{
	if (end - at < ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u')
		return NO_HALF;
	for (int i = 2; i < ESCAPE_SIZE; i++)
		if (!isxdigit((unsigned char)at[i]))
			return NO_HALF;

	const long top = strtol((char[]){ at[2], at[3], '\0' }, NULL, 16);

	return top < 0xd8 || top > 0xdf ? NO_HALF : top < 0xdc ? HIGH_HALF : LOW_HALF;
}

/* This function and the next return the number of input bytes consumed. */
static size_t copy_escape(FILE *out, const char *at, const char *end)
{
	const enum half half = half_at(at, end);
	size_t size = end - at > 1 ? 2 : 1;

	if (half == HIGH_HALF && half_at(at + ESCAPE_SIZE, end) == LOW_HALF) {
		size = ESCAPE_SIZE + ESCAPE_SIZE;
	} else if (half != NO_HALF) {
		fputs("\\ufffd", out);
		return ESCAPE_SIZE;
	}
	fwrite(at, 1, size, out);
	return size;
}

static size_t copy_number(FILE *out, const char *at, const char *end)
{
	json_error_t problem;
	size_t size = 1;

	while (at + size < end && at[size] && strchr("0123456789.eE+-", at[size]))
		size++;

	json_auto_t *number = json_loadb(at, size, FLAGS, &problem);

	if (number || json_error_code(&problem) != json_error_numeric_overflow ||
	    (size_t)problem.position != size) {
		fwrite(at, 1, size, out);
		return size;
	}
	number = json_loadb(at, size, FLAGS | JSON_DECODE_INT_AS_REAL, NULL);
	fprintf(out, "%.17e", number ? json_real_value(number) : DBL_MAX);
	return size;
}

static void copy_repaired(FILE *out, const char *at, const char *end)
{
	bool is_in_string = false;

	while (at < end) {
		if (is_in_string && *at == '\\') {
			at += copy_escape(out, at, end);
		} else if (!is_in_string && isdigit((unsigned char)*at)) {
			at += copy_number(out, at, end);
		} else {
			is_in_string ^= *at == '"';
			fputc(*at++, out);
		}
	}
}

json_t *lenient_json_load(const char *text, size_t size, json_error_t *problem)
{
	json_t *value = json_loadb(text, size, FLAGS, problem);
	char *repaired = NULL;
	size_t repaired_size = 0;
	FILE *out = value ? NULL : open_memstream(&repaired, &repaired_size);

	if (!out)
		return value;
	copy_repaired(out, text, text + size);

	const bool is_whole = !ferror(out);

	if (fclose(out) == 0 && is_whole)
		value = json_loadb(repaired, repaired_size, FLAGS, problem);
	free(repaired);
	return value;
}
