/* Gathers the rows of tables of flags and commands, with their wrapped descriptions. */
#include "workflow/probe/help/parser.h"

int parser_end_row(struct parser *parser)
{
	struct help_list *list = take_pointer(&parser->row_list);

	if (list && list != &parser->help->flags)
		TRY(command_read_aliases(&parser->row));
	/* In a manual page, several commands can share a paragraph without being aliases. */
	if (list && list != &parser->help->flags && parser->help->is_manual)
		for (size_t i = 0; i < parser->row.names.count; i++) {
			struct help_entry one = parser->row;

			one.names = (struct strlist){ .items = one.names.items + i, .count = 1 };
			TRY(help_list_add(list, &one));
		}
	else if (list)
		TRY(help_list_add(list, &parser->row));
	help_entry_release(&parser->row);
	return 0;
}

static int start_row(struct parser *parser, struct help_list *list, const char *start,
		     const char *description)
{
	description = text_of(description);
	if (is_one_of(description[0], ":-") && description[1] == ' ')
		description = text_of(description + 1);
	parser->row_list = list;
	parser->row_indent = (size_t)(start - parser->line);
	parser->description_indent = *description ? (size_t)(description - parser->line) : 0;
	parser->has_paragraph = false;
	parser->previous = LINE_ROW;
	return help_entry_describe(&parser->row, description);
}

bool parser_continues_row(const struct parser *parser, const char *text)
{
	const size_t indent = help_indent(parser->line);

	if (!parser->row_list || indent <= parser->row_indent)
		return false;
	if (flag_length(text) == 0)
		return true;
	if (parser->row_list != &parser->help->flags)
		return parser->previous != LINE_BLANK && !strstr(text, "  ");
	if (parser->help->is_manual)
		return parser->previous != LINE_BLANK;
	return indent > parser->row_indent + MAX_FLAG_OFFSET ||
	       (parser->description_indent && indent >= parser->description_indent &&
		!strstr(text, "  "));
}

int parser_extend_row(struct parser *parser, const char *text)
{
	parser->has_paragraph |= parser->previous == LINE_BLANK && parser->description_indent;
	parser->previous = LINE_ROW;
	if (!parser->description_indent)
		parser->description_indent = help_indent(parser->line);
	return parser->has_paragraph ? 0 : help_entry_describe(&parser->row, text);
}

/* Returns the second row in a line of a table with two side by side, or NULL. */
static const char *find_row_beside(const char *description)
{
	for (const char *at = text_of(description); (at = strstr(at, "  ")); at = text_of(at)) {
		const size_t length = flag_length(text_of(at));

		if (length > 0 && !is_one_of(at[-1], ".:,;") && text_of(at)[length] == ' ')
			return text_of(at);
	}
	return NULL;
}

static int read_rows_side_by_side(struct parser *parser, const char *description,
				  const char *second)
{
	AUTO_FREE char *own = strndup(description, (size_t)(second - description));
	AUTO_HELP_ENTRY struct help_entry row = { 0 };

	if (!own)
		return -1;
	TRY(help_entry_describe(&parser->row, own));
	TRY(help_list_add(&parser->help->flags, &parser->row));
	TRY(flag_read_row(&second, &row));
	TRY(help_entry_describe(&row, second));
	return help_list_add(&parser->help->flags, &row);
}

int parser_read_flag_row(struct parser *parser, const char *text)
{
	const size_t indent = help_indent(parser->line);
	const bool in_paragraph =
		parser->previous == LINE_PROSE && parser->previous_indent == indent;
	const char *rest = text;
	const char *second;

	if (strspn(text + 1, DIGITS) > 1 &&
	    !is_one_of(text[1 + strspn(text + 1, DIGITS)], ALPHANUMERIC))
		return 0;
	TRY(flag_read_row(&rest, &parser->row));
	if (parser->help->is_manual
		    ? in_paragraph || (*rest && !help_is_gap(rest) && rest[-1] != ':' &&
				       help_indent(parser->next) <= indent)
		    : in_paragraph && !help_is_gap(rest) && parser->section != SECTION_FLAGS) {
		help_entry_release(&parser->row);
		return 0;
	}
	/* Alone, these stand for any number. */
	if (parser->row.names.count == 1 &&
	    help_word_in(slice_of(parser->row.names.items[0]), "-# -num -number"))
		TRY(strlist_add(&parser->help->unclear, text));
	if (!parser->help->is_manual && (second = find_row_beside(rest)))
		TRY(read_rows_side_by_side(parser, rest, second));
	TRY(start_row(parser, &parser->help->flags, text, rest));
	return 1;
}

/* Some tables repeat the program and the command's path in each row, or have bullets. */
static const char *skip_row_prefix(const struct parser *parser, const char *text)
{
	const char *path = parser->subject->path;
	const char *rest = text + strcspn(text, " ");

	if (starts_with(text, "- ") || starts_with(text, "* "))
		return text_of(rest);
	if (!starts_with_program(parser, text) || !rest[0] || !is_one_of(rest[1], LOWER_CASE "-"))
		return text;
	rest++;
	return starts_with_word(rest, path) ? text_of(rest + strlen(path)) : rest;
}

bool parser_is_group_title(const struct parser *parser, const char *text)
{
	const size_t indent = help_indent(parser->line);
	const size_t next_indent = help_indent(parser->next);

	if (parser->help->is_manual || next_indent <= indent || next_indent > indent + MAX_NESTING)
		return false;
	if (*text == '{' || help_word_in(help_bare_word((struct slice){ text, strcspn(text, " ") }),
					 HELP_COMMAND_WORDS))
		return true;
	return !strstr(text, "  ") && strstr(text_of(parser->next), "  ");
}

/* Whether what follows a name is what a table has there, and not the rest of a sentence. */
static bool is_table_row(const struct parser *parser, const char *text, const char *description)
{
	const size_t indent = help_indent(parser->line);
	const char *rest = text + strcspn(text, " ");

	if (parser->help->is_manual)
		return parser->previous != LINE_PROSE && help_indent(parser->next) > indent &&
		       (!*description || *description == '(' || help_is_gap(rest));
	if (strstr(rest, "  ") || starts_with(rest, " - "))
		return true;
	if (parser->section != SECTION_COMMANDS)
		return !*description && help_indent(parser->next) > indent;
	return indent == parser->section_indent || !*rest || rest[-1] == ':' ||
	       is_one_of(rest[1], "-[<(" UPPER_CASE) ||
	       (help_indent(parser->next) == indent && strstr(text_of(parser->next), "  "));
}

static struct help_list *list_for_rows(struct parser *parser)
{
	if (parser->section == SECTION_COMMANDS)
		return &parser->help->commands;
	return parser->section == SECTION_ARGUMENTS ? &parser->operands : &parser->unlabelled;
}

/* As in "tool-add(1)". */
static int read_page_reference(struct parser *parser, const char *text)
{
	struct slice name = slice_of(text);

	if (!slice_skip(&name, parser->subject->program) || !slice_skip(&name, "-") ||
	    parser->subject->path[0] || strcmp(name.at + help_name_length(name.at), "(1)") != 0)
		return 0;
	name.size = help_name_length(name.at);
	return help_entry_add_name(&parser->row, name);
}

int parser_read_command_row(struct parser *parser, const char *start)
{
	struct help_list *list = list_for_rows(parser);
	const char *text = skip_row_prefix(parser, start);
	const char *description = text;
	const bool is_manual = parser->help->is_manual;

	if (!is_manual && command_is_list(text, parser->previous == LINE_LIST)) {
		parser->previous = LINE_LIST;
		TRY(command_read_list(text, HELP_LISTED, list));
		return 1;
	}
	TRY(command_read_row(&description, &parser->row));
	if (parser->row.names.count == 0 && is_manual) {
		TRY(read_page_reference(parser, text));
		description = "";
	}
	if (parser->row.names.count == 0 || !is_table_row(parser, text, description) ||
	    (is_manual && help_indent(parser->line) > parser->section_indent)) {
		help_entry_release(&parser->row);
		return 0;
	}
	parser->row.evidence = is_manual ? HELP_IMPLIED : HELP_LISTED;
	/* Elsewhere in a manual page, only its own flags show that a term is a command. */
	if (is_manual && parser->section != SECTION_COMMANDS && !strstr(text, " [-"))
		parser->row.evidence = HELP_UNLIKELY;
	parser->section_indent = help_indent(parser->line);
	if (parser->section == SECTION_COMMANDS)
		TRY(strlist_take(&parser->row_forms,
				 format_text("_ %s %.*s", parser->subject->path,
					     (int)(description > text && *description
							   ? (size_t)(description - text)
							   : strlen(text)),
					     text)));
	TRY(start_row(parser, list, start, description));
	return 1;
}
