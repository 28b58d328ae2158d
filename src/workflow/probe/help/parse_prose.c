/* Reads headings and sentences, and notices a line that is neither. */
#include "workflow/probe/help/parser.h"

static int open_section(struct parser *parser, enum section section)
{
	parser->section = section;
	parser->section_indent = NO_INDENT;
	parser->previous = LINE_HEADING;
	return strlist_add(&parser->help->prose, text_of(parser->line));
}

bool parser_is_heading(const struct parser *parser, const char *text)
{
	const size_t indent = help_indent(parser->line);

	if (parser->help->is_manual)
		return indent == 0;
	if (help_is_heading(text))
		return ends_with(text, ":")
			       ? indent <= MAX_HEADING_INDENT && !strstr(text, "  ") &&
					 (indent == 0 || is_one_of(*text, UPPER_CASE) ||
					  strchr(text, ' '))
			       : indent <= 1;
	/* A title without a colon shows only in what comes before and after it. */
	return indent == 0 && parser->previous == LINE_BLANK && is_one_of(*text, ALPHANUMERIC) &&
	       strlen(text) < MAX_TITLE_LENGTH && !ends_with(text, ".") && !strstr(text, "  ") &&
	       (help_indent(parser->next) > 0 || command_is_list(parser->next, false));
}

int parser_read_heading(struct parser *parser, const char *text)
{
	enum section section = section_of(text);

	/* Lower case titles a group of commands, whatever its words are. */
	if (parser->section == SECTION_COMMANDS && is_one_of(*text, LOWER_CASE) &&
	    !ends_with(text, ":"))
		section = SECTION_COMMANDS;
	else if (section == SECTION_COMMANDS && parser->previous == LINE_PROSE &&
		 is_one_of(*text, LOWER_CASE) && !strcasestr(text, "one of"))
		section = SECTION_UNKNOWN;
	return open_section(parser, section);
}

int parser_add_aliases(struct parser *parser, const char *text)
{
	const char *name = help_last_word(parser->subject->path);
	const size_t start = strlen(parser->subject->program) + strlen(" ") +
			     (size_t)(name - parser->subject->path);

	for (struct slice rest = slice_of(text); rest.size > 0;) {
		struct slice alias = slice_trim(slice_split(&rest, ','));

		/* An alias can be a whole command line, which counts only if it has this parent. */
		if (slice_find(alias, " ") && alias.size > start && alias.at[start - 1] == ' ' &&
		    strncmp(alias.at + strlen(parser->subject->program) + 1, parser->subject->path,
			    (size_t)(name - parser->subject->path)) == 0)
			alias = slice_between(alias.at + start, slice_end(alias));
		if (alias.size > 0 && help_name_length(alias.at) == alias.size)
			TRY(help_entry_add_name(&parser->help->self, alias));
	}
	return 0;
}

int parser_read_labelled_line(struct parser *parser, const char *text)
{
	const char *colon = strstr(text, ": ");
	AUTO_FREE char *label = colon ? strndup(text, (size_t)(colon - text)) : NULL;
	const char *rest = colon ? text_of(colon + 1) : NULL;
	enum section section;

	if (!colon || parser->help->is_manual || help_indent(parser->line) > 1)
		return 0;
	if (!label)
		return -1;
	section = section_of(label);
	if (section == SECTION_ALIASES) {
		TRY(parser_add_aliases(parser, rest));
	} else if (section == SECTION_FLAGS && flag_length(rest) > 0 && strstr(rest, "  ")) {
		TRY(open_section(parser, section));
		TRY(parser_read_flag_row(parser, rest));
	} else if (section == SECTION_COMMANDS && !strstr(label, "  ")) {
		TRY(open_section(parser, section));
		if (command_is_list(rest, true) || !strpbrk(rest, UPPER_CASE ".<[('`")) {
			parser->previous = LINE_LIST;
			TRY(command_read_list(
				rest, command_is_list(rest, true) ? HELP_LISTED : HELP_GUESSED,
				&parser->help->commands));
		} else {
			TRY(strlist_add(&parser->help->unclear, text));
		}
	} else {
		return 0;
	}
	return 1;
}

static bool is_sentence(const char *text)
{
	return !strstr(text, "  ") && ((is_one_of(text[0], UPPER_CASE) &&
					!is_one_of(text[1], UPPER_CASE) && strchr(text, ' ')) ||
				       (ends_with(text, ".") && !ends_with(text, "..")));
}

static bool is_unclear(const struct parser *parser, const char *text)
{
	const bool follows_prose = parser->previous == LINE_PROSE &&
				   parser->previous_indent == help_indent(parser->line);

	if (parser->help->is_manual || parser->section == SECTION_EXAMPLES ||
	    parser->section == SECTION_OTHER || parser->section == SECTION_ARGUMENTS)
		return false;
	/* Flags of other syntaxes: +x, /x and --with-<name>. */
	if (is_one_of(text[0], "-+/") && is_one_of(text[1], ALPHANUMERIC "-[<") &&
	    strstr(text, "  ") && !help_is_gap(text + strspn(text, "-")))
		return true;
	if (parser->section == SECTION_COMMANDS || parser->section == SECTION_FLAGS)
		return !is_sentence(text) && text[0] != '-' && text[0] != '@' &&
		       (strstr(text, "  ") || (help_indent(parser->line) > 0 && !follows_prose));
	return is_one_of(text[0], LOWER_CASE) && help_is_gap(text + strcspn(text, " ")) &&
	       !follows_prose;
}

static int read_summary(struct parser *parser, const char *text)
{
	const char *dash = strstr(text, " - ");
	struct help_entry *self = &parser->help->self;

	if (self->description.size > 0 || parser->previous == LINE_PROSE)
		return 0;
	if (parser->section == SECTION_SUMMARY)
		return help_entry_describe(self, dash ? dash + strlen(" - ") : text);
	if (parser->section > SECTION_USAGE || !is_one_of(*text, UPPER_CASE) ||
	    strpbrk(text, DIGITS ":") || strcasestr(text, "help") ||
	    help_has_word(text, "error unknown invalid unrecognized"))
		return 0;
	return help_entry_describe(self, text);
}

int parser_read_prose(struct parser *parser, const char *text)
{
	if (is_unclear(parser, text))
		TRY(strlist_add(&parser->help->unclear, text));
	TRY(read_summary(parser, text));
	if (!parser->help->is_manual && help_indent(parser->line) == 0)
		TRY(flag_read_sentence(text, &parser->help->flags));
	if (parser->section != SECTION_EXAMPLES || help_indent(parser->line) == 0)
		TRY(strlist_add(&parser->help->prose, text));
	parser->previous = LINE_PROSE;
	return 0;
}
