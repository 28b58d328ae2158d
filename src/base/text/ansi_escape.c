#include "base/text/ansi_escape.h"

#define ESC '\033'

/* ECMA-48 ends a control string with ESC \, and xterm also with BEL. */
static size_t string_length(const char *text, size_t size)
{
	size_t at = 2;

	while (at < size && (unsigned char)text[at] >= ' ')
		at++;
	if (at < size && text[at] == '\a')
		return at + 1;
	return at + 1 < size && text[at] == ESC && text[at + 1] == '\\' ? at + 2 : 0;
}

size_t ansi_escape_length(const char *text, size_t size)
{
	size_t at = 1;
	char first_final = '0';

	if (size < 2 || text[0] != ESC)
		return 0;
	if (text[1] == ']')
		return string_length(text, size);
	if (text[1] == '[') {
		first_final = '@';
		at++;
	}
	while (at < size && text[at] >= ' ' && text[at] < first_final)
		at++;
	return at < size && text[at] >= first_final && text[at] <= '~' ? at + 1 : 0;
}
