#include "workflow/probe/help/sections.h"

#include "data/probe/help_headings.list.h"

static const struct {
	enum section section;
	const char *words;
} headings[] = { DATA_HELP_HEADINGS };

enum section section_of(const char *heading)
{
	const struct slice whole = help_bare_word(slice_of(heading));

	if (help_word_in(whole, "command subcommand action") ||
	    (help_has_word(heading, "command subcommand") && strcasestr(heading, "one of")))
		return SECTION_COMMANDS;
	if (help_word_in(whole, "name description about overview summary"))
		return SECTION_SUMMARY;
	if (help_word_in(whole, "alias aliases"))
		return SECTION_ALIASES;
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		if (help_has_word(heading, headings[i].words))
			return headings[i].section;
	return SECTION_UNKNOWN;
}

const char *section_skip_usage_label(const char *text)
{
	const struct slice word = { text, strspn(text, UPPER_CASE LOWER_CASE) };
	const char *rest = slice_end(word);

	if (!help_word_in(word, "usage syntax synopsis"))
		return NULL;
	/* Go's flag package writes "Usage of PROGRAM:". */
	if (starts_with(rest, " of ") && ends_with(rest, ":"))
		return "";
	return !*rest || *rest == ':' ? rest + strspn(rest, ": ") : NULL;
}
