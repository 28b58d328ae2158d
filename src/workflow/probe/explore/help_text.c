#include "workflow/probe/explore/help_text.h"

#include <stdio.h>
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

static int end_line(struct buffer *line, struct strlist *lines)
{
	size_t size = line->size;

	while (size > 0 && line->data[size - 1] == ' ')
		size--;
	TRY(strlist_take(lines, strndup(buffer_text(line), size)));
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
	return line[length - 1] == ':' || (length > 3 && strspn(line, UPPER_CASE " ") == length);
}

bool help_is_help(const struct strlist *lines)
{
	bool is_help = false;

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];

		if (strcmp(line, "SYNOPSIS") == 0)
			return false;
		is_help |= strncasecmp(line + strspn(line, " "), "usage", strlen("usage")) == 0 ||
			   (help_is_heading(line) &&
			    (strcasestr(line, "options") || strcasestr(line, "commands")));
	}
	return is_help;
}

int help_add_name(struct strlist *names, const char *name, size_t length)
{
	char copy[HELP_MAX_NAME_LENGTH + 1];

	if (length == 0 || length > HELP_MAX_NAME_LENGTH || names->count >= HELP_MAX_NAMES)
		return 0;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, name);
	return strlist_has(names, copy) ? 0 : strlist_add(names, copy);
}
