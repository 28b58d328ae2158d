/* Classifies a text file by its name and its lines. Lines must end with a bare newline. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct line_counter {
	const char *start; /* of the line that line_of() last returned */
	const char *seen;
	size_t number;
};

#define LINE_COUNTER(text)        \
	{                         \
		(text), (text), 1 \
	}

/* Returns the number of the line that contains `at`. `at` must not decrease between calls. */
size_t line_of(struct line_counter *counter, const char *at);

bool is_prose(const char *file);
bool is_comment(const char *line);
/* Returns "sh" or "bash" if that shell should be able to parse the file, or else NULL. */
const char *shell_of(const char *file, const char *text);
/* Returns the first piece of code that needs a display and sets `line`, or returns NULL. */
const char *find_display_sign(const char *file, const char *text, size_t *line);
