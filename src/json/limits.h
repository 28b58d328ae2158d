/*
 * Limits the number of values in untrusted JSON. Jansson takes up to 320 bytes for a value that the
 * text writes in three, so the size of a text says little about the size of its tree.
 *
 * It is all inline, because the MCP server applies it too and links nothing of the library's own.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	JSON_VALUES_ALWAYS_ALLOWED = 250000,
	JSON_MAX_VALUES = 1000000,
	/* Real documents have at least 20, even without white space. */
	JSON_MIN_BYTES_PER_VALUE = 10,
};

static inline size_t json_max_values(size_t text_size)
{
	const size_t most = text_size / JSON_MIN_BYTES_PER_VALUE;

	if (most < JSON_VALUES_ALWAYS_ALLOWED)
		return JSON_VALUES_ALWAYS_ALLOWED;
	return most < JSON_MAX_VALUES ? most : JSON_MAX_VALUES;
}

/* Counts the first document in the text. Even if it is invalid, no parser creates more values. */
static inline bool json_has_too_many_values(const char *text, size_t size)
{
	const size_t most = json_max_values(size);
	size_t count = 1, depth = 0;
	bool has_just_opened = false;

	for (size_t at = 0; at < size && count <= most; at++) {
		const char byte = text[at];

		if (byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r')
			continue;
		if (byte == ']' || byte == '}')
			depth -= depth > 0;
		else if (has_just_opened || byte == ',')
			count++;
		has_just_opened = byte == '[' || byte == '{';
		depth += has_just_opened;
		if (depth == 0)
			break;
		if (byte == '"')
			for (at++; at < size && text[at] != '"'; at++)
				at += text[at] == '\\';
	}
	return count > most;
}
