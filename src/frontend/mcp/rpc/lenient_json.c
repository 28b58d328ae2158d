#include "frontend/mcp/rpc/lenient_json.h"

#include <ctype.h>
#include <float.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "markup/page.h"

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
static size_t copy_escape(struct page *page, const char *at, const char *end)
{
	const enum half half = half_at(at, end);
	size_t size = end - at > 1 ? 2 : 1;

	if (half == HIGH_HALF && half_at(at + ESCAPE_SIZE, end) == LOW_HALF) {
		size = ESCAPE_SIZE + ESCAPE_SIZE;
	} else if (half != NO_HALF) {
		page_put(page, "\\ufffd");
		return ESCAPE_SIZE;
	}
	page_put_bytes(page, at, size);
	return size;
}

static size_t copy_number(struct page *page, const char *at, const char *end)
{
	json_error_t problem;
	size_t size = 1;

	while (at + size < end && at[size] && strchr("0123456789.eE+-", at[size]))
		size++;

	json_auto_t *number = json_loadb(at, size, FLAGS, &problem);

	if (number || json_error_code(&problem) != json_error_numeric_overflow ||
	    (size_t)problem.position != size) {
		page_put_bytes(page, at, size);
		return size;
	}
	number = json_loadb(at, size, FLAGS | JSON_DECODE_INT_AS_REAL, NULL);
	page_printf(page, "%.17e", number ? json_real_value(number) : DBL_MAX);
	return size;
}

static void copy_repaired(struct page *page, const char *at, const char *end)
{
	bool is_in_string = false;

	while (at < end) {
		if (is_in_string && *at == '\\') {
			at += copy_escape(page, at, end);
		} else if (!is_in_string && isdigit((unsigned char)*at)) {
			at += copy_number(page, at, end);
		} else {
			is_in_string ^= *at == '"';
			page_put_bytes(page, at++, 1);
		}
	}
}

json_t *lenient_json_load(const char *text, size_t size, json_error_t *problem)
{
	json_t *value = json_loadb(text, size, FLAGS, problem);
	struct page repaired = { 0 };

	if (value)
		return value;
	copy_repaired(&repaired, text, text + size);
	if (!repaired.has_failed)
		value = json_loadb(buffer_text(&repaired.text), repaired.text.size, FLAGS, problem);
	buffer_release(&repaired.text);
	return value;
}
