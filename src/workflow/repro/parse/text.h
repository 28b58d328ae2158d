/* Slices of a log, which may contain any byte. Each function is linear in its arguments. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct text {
	const char *at;
	size_t size;
};

static inline struct text text_of(const char *string)
{
	return (struct text){ string, strlen(string) };
}

static inline struct text text_between(const char *start, const char *end)
{
	return (struct text){ start, (size_t)(end - start) };
}

static inline const char *text_end(struct text text)
{
	return text.at + text.size;
}

static inline const char *text_find(struct text text, const char *part)
{
	return text.size ? memmem(text.at, text.size, part, strlen(part)) : NULL;
}

static inline bool text_starts(struct text text, const char *part)
{
	return text.size >= strlen(part) && memcmp(text.at, part, strlen(part)) == 0;
}

static inline bool text_is(struct text text, const char *string)
{
	return text.size == strlen(string) && text_starts(text, string);
}

/* Each of these four moves past what it names, and returns whether that was there. */
static inline bool text_skip(struct text *text, const char *start)
{
	if (!text_starts(*text, start))
		return false;
	*text = text_between(text->at + strlen(start), text_end(*text));
	return true;
}

static inline bool text_skip_past(struct text *text, const char *part)
{
	const char *found = text_find(*text, part);

	if (found)
		*text = text_between(found + strlen(part), text_end(*text));
	return found;
}

static inline bool text_skip_any(struct text *text, const char *letters)
{
	const size_t before = text->size;

	while (text->size && *text->at && strchr(letters, *text->at))
		*text = text_between(text->at + 1, text_end(*text));
	return text->size < before;
}

/* Parses a decimal number. It stops growing before it would overflow. */
static inline bool text_skip_number(struct text *text, int64_t *number)
{
	const char *digit = text->at;

	if (!text_skip_any(text, "0123456789"))
		return false;
	for (*number = 0; digit < text->at && *number < INT64_MAX / 10 - 1; digit++)
		*number = *number * 10 + (*digit - '0');
	return true;
}

/* Returns the text before the first `part`, or all of it. */
static inline struct text text_before(struct text text, const char *part)
{
	const char *found = text_find(text, part);

	return found ? text_between(text.at, found) : text;
}

static inline struct text text_trim(struct text text)
{
	text_skip_any(&text, " \t");
	while (text.size && isspace((unsigned char)text.at[text.size - 1]))
		text.size--;
	return text;
}
