/* The lines and words of a help text. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/text/ascii.h"
#include "base/text/slice.h"

#define HELP_MAX_NAME_LENGTH 64

/*
 * Splits `bytes` into lines, removing colours, overstrikes, controls and trailing space. The frame
 * of a box becomes space, and its title a heading.
 */
int help_split(const char *bytes, size_t size, struct strlist *lines);
/* Whether the line looks like "Options:" or "CORE COMMANDS". */
bool help_is_heading(const char *line);

static inline size_t help_indent(const char *line)
{
	return strspn(line, " ");
}

/* Two spaces separate the columns of a table. */
static inline bool help_is_gap(const char *text)
{
	return text[0] == ' ' && text[1] == ' ';
}

/*
 * Returns the length of the command name that `text` starts with, or 0. A name is a letter or a
 * digit, followed by those or any of "_-.:", so it is neither a flag nor a path.
 */
size_t help_name_length(const char *text);
/* Returns the end of a word, which may have spaces inside brackets. */
const char *help_word_end(const char *text);
/* Whether the word stands for something else, as <file>, [N] and FILE do. */
bool help_is_placeholder(struct slice word);
/* Returns the word without the brackets, quotes and dots around it. */
struct slice help_bare_word(struct slice word);
/* Whether `word` is one of `words`, which are separated by spaces. Ignores case. */
bool help_word_in(struct slice word, const char *words);
/* Whether `text` has any of those as a whole word. */
bool help_has_word(const char *text, const char *words);
/* Returns the last word of a command's path, such as "add" for "remote add". */
const char *help_last_word(const char *path);
