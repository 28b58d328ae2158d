/*
 * Finds the subcommands in a help text, which lists them in one of four ways:
 *
 *	Commands:             a table under a heading: click, commander, cobra, clap and Git
 *	  add   Add a thing
 *	  ar, awk, cat,       a list with commas under one: busybox and npm
 *	{add,rm} ...          argparse's choices, or a table that is nested in its arguments
 *	or: git remote add    a usage line for each: Git's second level
 */
#include <string.h>

#include "base/text/search.h"
#include "workflow/probe/explore/help_text.h"

#define ARGPARSE_NESTING 2

struct section {
	enum { ELSEWHERE, IN_COMMANDS, IN_ARGUMENTS } kind;
	size_t indent;	 /* of its entries, or 0 before the first */
	bool after_text; /* unindented text titles Git's groups, but also starts an epilogue */
	bool is_list;
};

/* Returns the length of a name that ends at one of `terminators` or the end of the text, or 0. */
static size_t measure_name(const char *text, const char *terminators)
{
	size_t length = strspn(text, ALPHANUMERIC "_-.:");

	if (!is_one_of(text[0], ALPHANUMERIC) || !strchr(terminators, text[length]))
		return 0;
	if (text[length - 1] == ':')
		length--;
	return text[length - 1] == '.' ? 0 : length;
}

static void open_section(struct section *section, const char *heading)
{
	const bool lists =
		strcasecmp(heading, "command:") == 0 || strcasecmp(heading, "subcommand:") == 0 ||
		contains_any_nocase(heading, WORDS("commands", "functions", "applets", "actions"));

	*section = (struct section){ .kind = ELSEWHERE };
	if (strcasecmp(heading, "positional arguments:") == 0)
		section->kind = IN_ARGUMENTS;
	else if (lists && !strcasestr(heading, "options") && !strcasestr(heading, "example"))
		section->kind = IN_COMMANDS;
}

/* Whether the text is only single words separated by commas. */
static bool is_list(const struct section *section, const char *text)
{
	size_t commas = 0;

	for (const char *at = text; *at; at++) {
		if (*at == ' ' && at[-1] != ',')
			return false;
		commas += *at == ',';
	}
	return section->is_list || commas > 1 || text[strlen(text) - 1] == ',';
}

static int add_list(const char *text, const char *end, struct strlist *names)
{
	while (text < end) {
		text += strspn(text, ", ");
		TRY(help_add_name(names, text, measure_name(text, ",}")));
		text += strcspn(text, ",");
	}
	return 0;
}

/* Whether what follows a name is what a table has there, and not the rest of a sentence. */
static bool follows_entry(const char *rest)
{
	return rest[0] != ' ' || is_one_of(rest[1], " -[<(" UPPER_CASE);
}

/* argparse puts the subcommands below a word that stands for them. */
static bool is_placeholder(const char *text, size_t indent, const char *next)
{
	static const char *const words[] = { "command", "subcommand", "cmd", "action" };
	const size_t length = strcspn(text, " ");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (length == strlen(words[i]) && strncmp(text, words[i], length) == 0)
			return strspn(next, " ") == indent + ARGPARSE_NESTING;
	return false;
}

static int read_entry(struct section *section, const char *line, const char *next,
		      struct strlist *names)
{
	const size_t indent = strspn(line, " ");
	const char *text = line + indent;
	const size_t length = measure_name(text, " ,|*");

	if (section->indent && indent != section->indent)
		return 0;
	if (section->kind == IN_COMMANDS && !section->after_text && text[0] != '{' &&
	    is_list(section, text)) {
		section->is_list = true;
		section->indent = indent;
		return add_list(text, text + strlen(text), names);
	}
	if (length == 0 || is_one_of(text[0], UPPER_CASE) || section->is_list ||
	    is_placeholder(text, indent, next))
		return 0;
	if (section->after_text ? strncmp(text + length, "  ", 2) != 0
				: !section->indent && !follows_entry(text + length))
		return 0;
	section->indent = indent;
	return help_add_name(names, text, length);
}

static int read_sections(const struct strlist *lines, struct strlist *names)
{
	struct section section = { .kind = ELSEWHERE };

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];
		const size_t indent = strspn(line, " ");

		if (help_is_heading(line) || (indent == 1 && help_is_heading(line + 1)))
			open_section(&section, line + indent);
		else if (line[0] && indent == 0)
			section.after_text = true;
		else if ((line[0] && section.kind == IN_COMMANDS) ||
			 (section.kind == IN_ARGUMENTS && indent == (size_t)2 * ARGPARSE_NESTING))
			TRY(read_entry(&section, line,
				       i + 1 < lines->count ? lines->items[i + 1] : "", names));
	}
	return 0;
}

/* Only the dots tell subcommands from the choices of an ordinary argument. */
static int read_choices(const struct strlist *lines, struct strlist *names)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];
		const char *open = strrchr(line, '{');
		const char *close = open ? strchr(open, '}') : NULL;
		const char *rest;

		if (!close || (open > line && open[-1] != ' '))
			continue;
		rest = close[1] || i + 1 == lines->count ? close + 1 : lines->items[i + 1];
		if (strcmp(rest + strspn(rest, " "), "...") == 0)
			TRY(add_list(open + 1, close, names));
	}
	return 0;
}

/* Skips spaces and anything in square brackets. */
static const char *skip_optional(const char *text)
{
	for (size_t depth = 0; *text && (depth > 0 || *text == ' ' || *text == '['); text++)
		depth += (size_t)((*text == '[') - (*text == ']'));
	return text;
}

/* Returns what follows the program and `path` in a usage line, or NULL. */
static const char *usage_operands(const char *line, const char *path)
{
	line += strspn(line, " ");
	if (strncasecmp(line, "usage: ", strlen("usage: ")) != 0 && !starts_with(line, "or: "))
		return NULL;
	line = strchr(line, ' ');
	line += strspn(line, " ");
	line += strcspn(line, " ");
	line += strspn(line, " ");
	if (!starts_with(line, path) || line[strlen(path)] != ' ')
		return NULL;
	return skip_optional(line + strlen(path));
}

static int read_usages(const struct strlist *lines, const char *path, struct strlist *names)
{
	AUTO_STRLIST struct strlist found = { 0 };

	for (size_t i = 0; i < lines->count; i++) {
		const char *word = usage_operands(lines->items[i], path);

		if (word && is_one_of(word[0], LOWER_CASE))
			TRY(help_add_name(&found, word, measure_name(word, " ")));
	}
	/* A single match is more likely the name of an operand. */
	return found.count > 1 ? strlist_extend(names, &found) : 0;
}

int help_subcommands(const struct strlist *lines, const char *path, struct strlist *names)
{
	TRY(read_sections(lines, names));
	TRY(read_choices(lines, names));
	return names->count == 0 && path[0] ? read_usages(lines, path, names) : 0;
}
