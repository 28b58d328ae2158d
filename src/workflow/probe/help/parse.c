/*
 * Walks through a help text, and decides from the section and the indentation what each line is.
 * A line that could hold a command or a flag and fits no known shape is kept as unclear.
 */
#include "base/fnv.h"
#include "workflow/probe/help/parser.h"

#define MAX_LINE_LENGTH 16384

static void parser_release(struct parser *parser)
{
	buffer_release(&parser->form);
	help_entry_release(&parser->row);
	help_list_release(&parser->operands);
	help_list_release(&parser->unlabelled);
	strlist_release(&parser->row_forms);
}

/* Returns 1 if the line starts a row of any kind. */
static int read_row(struct parser *parser, const char *text)
{
	const enum section section = parser->section;

	/* A star marks a required flag. */
	if (text[0] == '*' && flag_length(text_of(text + 1)) > 0)
		text = text_of(text + 1);
	if (section == SECTION_EXAMPLES || (parser->help->is_manual && section == SECTION_OTHER))
		return 0;
	/* Below a command in a manual page, a flag is that command's. */
	if (flag_length(text) > 0)
		return parser->help->is_manual && section == SECTION_COMMANDS &&
				       help_indent(parser->line) > parser->section_indent
			       ? 0
			       : parser_read_flag_row(parser, text);
	if (section == SECTION_ALIASES && help_indent(parser->line) > 0)
		return parser_add_aliases(parser, text) < 0 ? -1 : 1;
	if (section == SECTION_TOPICS || section == SECTION_FLAGS)
		return 0;
	/* A heading such as "Configuration" can also title a group of commands. */
	if (section == SECTION_OTHER && (!is_one_of(*text, LOWER_CASE) || !strstr(text, "  ")))
		return 0;
	if ((section == SECTION_COMMANDS || section == SECTION_ARGUMENTS) &&
	    parser_is_group_title(parser, text)) {
		parser->section = SECTION_COMMANDS;
		parser->previous = LINE_HEADING;
		return 1;
	}
	if (help_indent(parser->line) == 0 && !strstr(text, "  ") &&
	    (section != SECTION_COMMANDS ||
	     (strchr(text, ' ') && !strstr(text, " - ") &&
	      !is_one_of(strchr(text, ' ')[1], "[<(") &&
	      !command_is_list(text, parser->previous == LINE_LIST))))
		return 0;
	return parser_read_command_row(parser, text);
}

static int read_line(struct parser *parser)
{
	const char *text = text_of(parser->line);
	const char *form;
	int is_read;

	if (parser_continues_row(parser, text))
		return parser_extend_row(parser, text);
	TRY(parser_end_row(parser));
	if (help_indent(parser->line) <= MAX_HEADING_INDENT &&
	    (form = section_skip_usage_label(text))) {
		parser->section = SECTION_USAGE;
		parser->previous = LINE_HEADING;
		return *form ? parser_start_form(parser, form) : 0;
	}
	/* A manual page's synopsis can be a subsection, which the next one ends. */
	if (parser->help->is_manual && parser->section == SECTION_USAGE &&
	    help_indent(parser->line) <= MAX_HEADING_INDENT)
		parser->section = SECTION_UNKNOWN;
	if (!help_is_heading(text) && (form = parser_find_form(parser, text)))
		return parser_start_form(parser, form);
	if (parser_continues_form(parser, text))
		return parser_extend_form(parser, text);
	if (flag_length(text) == 0 && parser_is_heading(parser, text))
		return parser_read_heading(parser, text);
	TRY(is_read = flag_length(text) > 0 ? 0 : parser_read_labelled_line(parser, text));
	if (!is_read)
		TRY(is_read = read_row(parser, text));
	return is_read ? 0 : parser_read_prose(parser, text);
}

static bool is_manual(const struct strlist *lines)
{
	const char *first = "";

	for (size_t i = 0; i < lines->count && !first[0]; i++)
		first = lines->items[i];
	return strlist_has(lines, "NAME") && strchr(first, '(') && ends_with(first, ")");
}

/* Rows under no telling heading are the commands if the usage promises some and none are listed. */
static int weigh_unlabelled(struct parser *parser)
{
	struct help *help = parser->help;
	enum help_evidence evidence = HELP_GUESSED;

	if (help->is_manual)
		return help_list_extend(&help->commands, &parser->unlabelled);
	if (help->takes_command && help_list_count(&help->commands, HELP_IMPLIED) == 0)
		evidence = HELP_IMPLIED;
	/* The help of a subcommand has tables of all kinds, which are not worth a call for each
	 * row. */
	if (evidence == HELP_GUESSED && parser->subject->path[0] && !help->takes_command)
		return parser->unlabelled.count > 0
			       ? strlist_add(&help->unclear,
					     parser->unlabelled.entries[0].names.items[0])
			       : 0;
	for (size_t i = 0; i < parser->unlabelled.count; i++)
		parser->unlabelled.entries[i].evidence = evidence;
	return help_list_extend(&help->commands, &parser->unlabelled);
}

static uint64_t digest_names(uint64_t digest, const struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++)
		digest = digest_add(digest, names->items[i], strlen(names->items[i]) + 1);
	return digest;
}

/* This must not depend on the subject, as what usage lines say about commands does. */
static uint64_t digest_of(const struct parser *parser)
{
	const struct help *help = parser->help;
	const struct help_list *const lists[] = { &help->commands, &help->flags,
						  &parser->unlabelled };
	uint64_t digest = digest_names(DIGEST_START, &help->forms);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t at = 0; at < lists[i]->count; at++)
			digest = digest_names(digest, &lists[i]->entries[at].names);
	return digest;
}

int help_parse(const struct strlist *lines, const struct help_subject *subject, struct help *help)
{
	AUTO(parser_release)
	struct parser parser = {
		.subject = subject,
		.help = help,
		.section = subject->lists_commands ? SECTION_COMMANDS : SECTION_START,
		.section_indent = NO_INDENT,
	};

	help->is_manual = is_manual(lines);
	for (size_t i = 0, next; i < lines->count; i = next) {
		for (next = i + 1; next < lines->count && !lines->items[next][0];)
			next++;
		parser.line = lines->items[i];
		parser.next = next < lines->count ? lines->items[next] : "";
		if (strlen(parser.line) > MAX_LINE_LENGTH)
			TRY(strlist_add(&help->unclear, parser.line));
		else if (parser.line[0])
			TRY(read_line(&parser));
		TRY(flag_read_mentions(parser.line, &help->mentions));
		TRY(command_read_calls(parser.line, subject->program,
				       parser.section == SECTION_EXAMPLES, &help->calls));
		parser.previous_indent = help_indent(parser.line);
		if (next > i + 1)
			parser.previous = LINE_BLANK;
	}
	TRY(parser_end_row(&parser));
	TRY(parser_end_form(&parser));
	help->digest = digest_of(&parser);
	TRY(usage_read(&help->forms, subject, true, &parser.operands, help));
	TRY(weigh_unlabelled(&parser));
	return strlist_extend(&help->forms, &parser.row_forms);
}

void help_release(struct help *help)
{
	help_list_release(&help->commands);
	help_list_release(&help->flags);
	help_list_release(&help->mentions);
	help_list_release(&help->calls);
	help_entry_release(&help->self);
	free(help->program);
	strlist_release(&help->forms);
	strlist_release(&help->prose);
	strlist_release(&help->unclear);
	*help = (struct help){ 0 };
}

bool help_is_help(const struct help *help)
{
	return help->has_usage || help->flags.count > 1 ||
	       help_list_count(&help->commands, HELP_LISTED) > 0;
}
