/* What can be told of a text file from its name and its lines. Lines end with a newline alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct line_counter {
	const char *start; /* of the line that was last asked about */
	const char *seen;
	size_t number;
};

#define LINE_COUNTER(text)        \
	{                         \
		(text), (text), 1 \
	}

/* The number of the line that has `at`, which never moves back. */
size_t line_of(struct line_counter *counter, const char *at);

bool is_prose(const char *file);
bool is_comment(const char *line);
/* "sh" or "bash" for a script that one of them should be able to parse, or NULL. */
const char *shell_of(const char *file, const char *text);
/* The first words of code that need a screen, and their line; or NULL. */
const char *find_display_sign(const char *file, const char *text, size_t *line);
