/* Borrowed parts of a text, which may contain any byte. Each function takes linear time. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct slice {
	const char *at;
	size_t size;
};

/* NULL gives an empty slice. */
static inline struct slice slice_of(const char *string)
{
	return (struct slice){ string, string ? strlen(string) : 0 };
}

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, (size_t)(end - start) };
}

static inline const char *slice_end(struct slice text)
{
	return text.at + text.size;
}

static inline const char *slice_find(struct slice text, const char *part)
{
	return text.size ? memmem(text.at, text.size, part, strlen(part)) : NULL;
}

static inline bool slice_starts(struct slice text, const char *part)
{
	return text.size >= strlen(part) && memcmp(text.at, part, strlen(part)) == 0;
}

static inline bool slice_is(struct slice text, const char *string)
{
	return text.size == strlen(string) && slice_starts(text, string);
}

static inline bool slice_ends(struct slice text, const char *part)
{
	return text.size >= strlen(part) &&
	       memcmp(slice_end(text) - strlen(part), part, strlen(part)) == 0;
}

/* Removes `end` from the end of the text, and returns whether it was there. */
static inline bool slice_cut_end(struct slice *text, const char *end)
{
	const bool is_there = slice_ends(*text, end);

	text->size -= is_there ? strlen(end) : 0;
	return is_there;
}

/* Returns the text after the last `separator`, or all of it. */
static inline struct slice slice_after_last(struct slice text, char separator)
{
	const char *found = text.size ? memrchr(text.at, separator, text.size) : NULL;

	return found ? slice_between(found + 1, slice_end(text)) : text;
}

/* Each of these four moves past what it names, and returns whether that was there. */
static inline bool slice_skip(struct slice *text, const char *start)
{
	if (!slice_starts(*text, start))
		return false;
	*text = slice_between(text->at + strlen(start), slice_end(*text));
	return true;
}

static inline bool slice_skip_past(struct slice *text, const char *part)
{
	const char *found = slice_find(*text, part);

	if (found)
		*text = slice_between(found + strlen(part), slice_end(*text));
	return found;
}

static inline bool slice_skip_any(struct slice *text, const char *letters)
{
	const size_t before = text->size;

	while (text->size && *text->at && strchr(letters, *text->at))
		*text = slice_between(text->at + 1, slice_end(*text));
	return text->size < before;
}

/* Parses a decimal number. It stops growing before it would overflow. */
static inline bool slice_skip_number(struct slice *text, int64_t *number)
{
	const char *digit = text->at;

	if (!slice_skip_any(text, "0123456789"))
		return false;
	for (*number = 0; digit < text->at && *number < INT64_MAX / 10 - 1; digit++)
		*number = *number * 10 + (*digit - '0');
	return true;
}

/* Returns the text before the first `part`, or all of it. */
static inline struct slice slice_before(struct slice text, const char *part)
{
	const char *found = slice_find(text, part);

	return found ? slice_between(text.at, found) : text;
}

/* Returns the text before the first `separator`, or all of it, and moves past both. */
static inline struct slice slice_split(struct slice *rest, char separator)
{
	const char *end = memchr(rest->at, separator, rest->size);
	const struct slice part = end ? slice_between(rest->at, end) : *rest;

	*rest = slice_between(slice_end(part) + (end != NULL), slice_end(*rest));
	return part;
}

static inline struct slice slice_trim(struct slice text)
{
	slice_skip_any(&text, " \t");
	while (text.size && isspace((unsigned char)text.at[text.size - 1]))
		text.size--;
	return text;
}
