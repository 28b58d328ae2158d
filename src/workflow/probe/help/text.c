#include "workflow/probe/help/text.h"

#include <string.h>

#include "base/text/ansi_escape.h"
#include "base/text/utf8.h"

#define TAB_WIDTH 8

/* Erases a whole character, so that valid UTF-8 stays valid. */
static void erase_character(struct buffer *line)
{
	if (line->size > 0)
		buffer_resize(line, utf8_round_down(line->data, line->size - 1));
}

static bool is_box_drawing(const char *at)
{
	return at[0] == '\xe2' && (at[1] == '\x94' || at[1] == '\x95') && (at[2] & 0xc0) == 0x80;
}

static void erase_frame(struct buffer *line)
{
	size_t size = 0;

	for (const char *at = line->data; *at; size++) {
		const bool is_frame = is_box_drawing(at);

		line->data[size] = (char)(is_frame ? ' ' : *at);
		at += is_frame ? strlen("│") : 1;
	}
	buffer_resize(line, size);
}

static int end_line(struct buffer *line, struct strlist *lines)
{
	const bool is_title = starts_with(line->data, "╭─ ") || starts_with(line->data, "┌─ ");
	struct slice text;

	erase_frame(line);
	text = slice_trim(slice_of(line->data));
	if (!is_title && text.size > 0)
		text = slice_between(line->data, slice_end(text));
	TRY(strlist_take(lines,
			 format_text("%.*s%s", (int)text.size, text.at, is_title ? ":" : "")));
	buffer_resize(line, 0);
	return 0;
}

int help_split(const char *bytes, size_t size, struct strlist *lines)
{
	AUTO_BUFFER struct buffer line = { 0 };

	TRY(buffer_reserve(&line, 1));
	buffer_resize(&line, 0);
	for (size_t at = 0; at < size; at++) {
		const unsigned char byte = (unsigned char)bytes[at];
		const size_t skipped = ansi_escape_length(bytes + at, size - at);

		if (byte == '\n')
			TRY(end_line(&line, lines));
		else if (byte == '\t')
			TRY(buffer_printf(&line, "%*s", TAB_WIDTH, ""));
		else if (skipped)
			at += skipped - 1;
		else if (byte == '\b')
			erase_character(&line);
		else if (byte >= ' ' && byte != 0x7f)
			TRY(buffer_append(&line, &byte, 1));
	}
	return line.size > 0 ? end_line(&line, lines) : 0;
}

bool help_is_heading(const char *line)
{
	const size_t length = strlen(line);

	if (length == 0 || !strchr(UPPER_CASE LOWER_CASE, line[0]))
		return false;
	return line[length - 1] == ':' ||
	       (length > 3 && strspn(line, UPPER_CASE " -()/&") == length);
}

size_t help_name_length(const char *text)
{
	size_t length = strspn(text, ALPHANUMERIC "_-.:");

	if (!is_one_of(text[0], ALPHANUMERIC))
		return 0;
	while (is_one_of(text[length - 1], ".:"))
		length--;
	return length <= HELP_MAX_NAME_LENGTH ? length : 0;
}

const char *help_word_end(const char *text)
{
	size_t depth = 0;

	for (; *text && (depth > 0 || *text != ' '); text++) {
		if (is_one_of(*text, "[({<"))
			depth++;
		else if (is_one_of(*text, "])}>") && depth > 0)
			depth--;
	}
	return text;
}

bool help_is_placeholder(struct slice word)
{
	size_t capitals = 0;

	if (word.size > 0 && is_one_of(word.at[0], "<[{"))
		return true;
	for (size_t i = 0; i < word.size && !is_one_of(word.at[i], "[<="); i++) {
		if (is_one_of(word.at[i], LOWER_CASE))
			return false;
		capitals += is_one_of(word.at[i], UPPER_CASE);
	}
	return capitals > 1;
}

struct slice help_bare_word(struct slice word)
{
	slice_skip_any(&word, "[({<'\"`$ ");
	while (word.size > 0 && is_one_of(word.at[word.size - 1], "])}>'\"`.,:; "))
		word.size--;
	return word;
}

bool help_word_in(struct slice word, const char *words)
{
	for (struct slice rest = slice_of(words); rest.size > 0;) {
		const struct slice known = slice_split(&rest, ' ');

		if (known.size == word.size && strncasecmp(known.at, word.at, word.size) == 0)
			return true;
	}
	return false;
}

bool help_has_word(const char *text, const char *words)
{
	while (*(text += strcspn(text, ALPHANUMERIC))) {
		const struct slice word = { text, strspn(text, ALPHANUMERIC) };

		if (help_word_in(word, words))
			return true;
		text += word.size;
	}
	return false;
}

const char *help_last_word(const char *path)
{
	const char *space = strrchr(path, ' ');

	return space ? space + 1 : path;
}
