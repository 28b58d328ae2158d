/* The state of help_parse() as it walks through a text, and its steps for each kind of line. */
#pragma once

#include "workflow/probe/help/rows.h"
#include "workflow/probe/help/sections.h"

/* "    --long" is indented by this much more than "-s, --short", at most. */
#define MAX_FLAG_OFFSET 6
#define MAX_NESTING 4
#define MAX_HEADING_INDENT 4
#define MAX_TITLE_LENGTH 80
#define NO_INDENT SIZE_MAX

enum line_kind { LINE_BLANK, LINE_HEADING, LINE_PROSE, LINE_FORM, LINE_ROW, LINE_LIST };

struct parser {
	const struct help_subject *subject;
	struct help *help;
	const char *line;
	const char *next; /* the next line that is not blank, or "" */
	enum line_kind previous;
	size_t previous_indent;

	enum section section;
	size_t section_indent; /* of its rows, or NO_INDENT before the first */

	struct buffer form; /* the usage line that is being read */
	size_t form_indent;
	struct help_entry row; /* and the row, which goes to `row_list` */
	struct help_list *row_list;
	size_t row_indent;
	size_t description_indent; /* 0 until there is one */
	bool has_paragraph;	   /* a blank line has ended the description */

	struct help_list operands;
	struct help_list unlabelled; /* rows under headings that say nothing */
	struct strlist row_forms;
};

static inline const char *text_of(const char *line)
{
	return line + help_indent(line);
}

static inline bool starts_with_word(const char *text, const char *word)
{
	return word && word[0] && starts_with(text, word) &&
	       (!text[strlen(word)] || text[strlen(word)] == ' ');
}

static inline bool starts_with_program(const struct parser *parser, const char *text)
{
	return starts_with_word(text, parser->subject->program) ||
	       starts_with_word(text, parser->help->program);
}

/* ---- parse_forms.c ---- */

int parser_end_form(struct parser *parser);
/* Squeezes the spaces, and drops a description on the same line. */
int parser_extend_form(struct parser *parser, const char *text);
int parser_start_form(struct parser *parser, const char *text);
/* Returns the usage line or the definition that `text` starts, or NULL. */
const char *parser_find_form(const struct parser *parser, const char *text);
bool parser_continues_form(const struct parser *parser, const char *text);

/* ---- parse_rows.c ---- */

int parser_end_row(struct parser *parser);
bool parser_continues_row(const struct parser *parser, const char *text);
int parser_extend_row(struct parser *parser, const char *text);
/* Returns 1 if it was a row, and 0 if a sentence happens to have a flag at the start of a line. */
int parser_read_flag_row(struct parser *parser, const char *text);
/* argparse puts the commands below a word that stands for them, and others below a group's name. */
bool parser_is_group_title(const struct parser *parser, const char *text);
/* Returns 1 if it was a row or a list. */
int parser_read_command_row(struct parser *parser, const char *start);

/* ---- parse_prose.c ---- */

bool parser_is_heading(const struct parser *parser, const char *text);
int parser_read_heading(struct parser *parser, const char *text);
int parser_add_aliases(struct parser *parser, const char *text);
/* Reads "Commands: a, b" and the like. Returns 1 if the line was such a one. */
int parser_read_labelled_line(struct parser *parser, const char *text);
int parser_read_prose(struct parser *parser, const char *text);
