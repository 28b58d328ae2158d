/* Gathers usage lines, which can be wrapped, and the definitions of their placeholders. */
#include "workflow/probe/help/parser.h"

int parser_end_form(struct parser *parser)
{
	if (parser->form.size == 0)
		return 0;
	TRY(strlist_add(&parser->help->forms, parser->form.data));
	buffer_resize(&parser->form, 0);
	return 0;
}

int parser_extend_form(struct parser *parser, const char *text)
{
	while (*text) {
		const size_t length = strcspn(text, " ");
		const size_t spaces = help_indent(text + length);

		TRY(buffer_printf(&parser->form, "%s%.*s", parser->form.size ? " " : "",
				  (int)length, text));
		text += length + spaces;
		if (*text == '#' || (spaces > 2 && is_one_of(*text, ALPHANUMERIC) &&
				     is_one_of(text[1], LOWER_CASE)))
			break;
	}
	parser->previous = LINE_FORM;
	return 0;
}

static bool is_definition(const char *text)
{
	return starts_with(text_of(text + strcspn(text, " ")), ":= ");
}

int parser_start_form(struct parser *parser, const char *text)
{
	struct help *help = parser->help;

	TRY(parser_end_form(parser));
	parser->form_indent = help_indent(parser->line);
	if (!help->program && !is_definition(text) && !is_one_of(*text, "[<-") &&
	    !(help->program = strndup(text, strcspn(text, " "))))
		return -1;
	help->has_usage = true;
	/* A form starts with the program's name, which some leave out. */
	if (is_one_of(*text, "[<-"))
		TRY(buffer_printf(&parser->form, "_"));
	return parser_extend_form(parser, text);
}

const char *parser_find_form(const struct parser *parser, const char *text)
{
	const bool is_usage = parser->section == SECTION_USAGE;

	if (is_usage && (starts_with(text, "or: ") || starts_with(text, "or  ")))
		text = text_of(text + strlen("or:"));
	if (starts_with(text, "$ ") && is_usage)
		text += strlen("$ ");
	if (starts_with(text, "where ") && is_definition(text_of(text + strlen("where"))))
		return text_of(text + strlen("where"));
	if (is_definition(text))
		return is_usage ? text : NULL;
	if (is_usage && !parser->help->has_usage && !flag_length(text))
		return text;
	if (!starts_with_program(parser, text) || (!is_usage && parser->section != SECTION_START))
		return NULL;
	if (strpbrk(text, "[<|{") && !ends_with(text, ">.") && !strstr(text, "://"))
		return text;
	/* A sentence can start with the program's name too. */
	return is_usage && (help_indent(parser->line) > 0 || parser->previous == LINE_FORM ||
			    strstr(text, "  ") || help_indent(parser->next) > 0)
		       ? text
		       : NULL;
}

bool parser_continues_form(const struct parser *parser, const char *text)
{
	if (parser->previous != LINE_FORM)
		return false;
	if (flag_length(text) > 0)
		return !strstr(text, "  ") && help_indent(parser->line) > parser->form_indent &&
		       (strpbrk(text, "[]|{}") || help_indent(parser->line) > strlen("usage: "));
	return is_one_of(*text, "[{|<.") ||
	       (help_indent(parser->line) > parser->form_indent + MAX_NESTING &&
		(*text == '(' || !is_one_of(text[1], LOWER_CASE) || strpbrk(text, "[]|{}") ||
		 !strchr(text, ' ')));
}
