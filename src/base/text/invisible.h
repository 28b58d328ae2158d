/* Identifies and escapes the characters that vitro never displays literally. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Matches Unicode 15's controls (Cc), format characters (Cf), separators (Z) other than the space,
 * default-ignorable code points and noncharacters, and the blank braille pattern.
 */
bool is_invisible(uint32_t code);

struct escaped_char {
	char text[sizeof("\\U0010ffff")];
};

/* Set `is_byte` if `code` is a byte that is not valid UTF-8. */
struct escaped_char escape_invisible(uint32_t code, bool is_byte);

struct text_sink {
	void (*write)(void *context, const char *bytes, size_t size);
	void *context;
	/* Optional. Returns what a markup language needs in place of the byte at `at`, or NULL. */
	const char *(*escape_markup)(const char *start, const char *at);
};

/*
 * Writes untrusted text, escaping controls, invisible characters and invalid UTF-8 as in \n, \x1b
 * and \u202e. With `has_lines`, it keeps newlines and tabs, and turns CRLF into LF.
 */
void text_escape(const struct text_sink *sink, const char *text, size_t size, bool has_lines);
/* Writes `text` to a stream in the same way, as one line. */
void text_write(FILE *out, const char *text);
