/* Reads the short answers of a program: its version, and its complaints about arguments. */
#include "base/text/search.h"
#include "workflow/probe/help/rows.h"

#define MAX_VERSION_LINES 12
#define MAX_BANNER_LINES 3

/* Whether there is a number such as 1.2 that is not part of a path or an address. */
static bool has_version_number(const char *line)
{
	for (const char *at = line; *(at += help_indent(at)); at += strcspn(at, " ")) {
		const size_t length = strcspn(at, " ");
		size_t dots = 0;

		for (size_t i = 1; i < length; i++)
			dots += at[i] == '.' && is_one_of(at[i - 1], DIGITS) &&
				is_one_of(at[i + 1], DIGITS);
		if (dots > 0 && at[0] != '/' && !slice_find((struct slice){ at, length }, "://"))
			return true;
	}
	return false;
}

static bool is_complaint(const char *line)
{
	return help_has_word(line, "error unknown invalid unrecognized illegal usage warning warn "
				   "cannot failed traceback");
}

static bool is_about_version(const char *text, const char *program)
{
	return strcasestr(text, program) || strcasestr(text, "version") ||
	       is_one_of(text[text[0] == 'v'], DIGITS);
}

const char *help_version_in_answer(const struct strlist *lines, const char *program, bool is_sure)
{
	const char *first = NULL;
	const char *numbered = NULL;

	for (size_t i = 0; i < lines->count && i < MAX_VERSION_LINES; i++) {
		const char *text = lines->items[i] + help_indent(lines->items[i]);

		if (!text[0] || (is_complaint(text) && !starts_with(text, program)) ||
		    (is_complaint(text) && strchr(text, ':')))
			continue;
		if (has_version_number(text) && is_about_version(text, program) &&
		    (!numbered || strncasecmp(text, program, strlen(program)) == 0))
			return text;
		/* The versions of the runtime and the libraries can come first. */
		if (has_version_number(text) && is_sure && !numbered)
			numbered = text;
		if (!first)
			first = text;
	}
	if (numbered)
		return numbered;
	/* A version can also be a single number, a date or a commit. */
	return first && is_sure && strpbrk(first, DIGITS) && is_about_version(first, program) &&
			       (lines->count > 1 || strspn(first, DIGITS) != strlen(first))
		       ? first
		       : NULL;
}

const char *help_version_in_help(const struct strlist *lines, const char *program)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *text = lines->items[i] + help_indent(lines->items[i]);
		const bool is_at_edge = i < MAX_BANNER_LINES || i + 1 == lines->count;
		const bool has_label =
			strncasecmp(text, "version:", strlen("version:")) == 0 ||
			(i > 0 &&
			 help_word_in(help_bare_word(slice_of(lines->items[i - 1])), "version"));

		if (text[0] != '-' && has_version_number(text) && !is_complaint(text) &&
		    (has_label || (is_at_edge && is_about_version(text, program))))
			return text;
	}
	return NULL;
}

int help_parse_ambiguity(const struct strlist *lines, struct help_list *flags)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];
		const char *list = find_any(line, WORDS("possibilities:", "could match"));

		if (list && strstr(line, "ambiguous"))
			return flag_read_mentions(strstr(line, list), flags);
	}
	return 0;
}

bool help_rejects(const struct strlist *lines, const char *name)
{
	const size_t length = strlen(name);

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];

		/* The refusal comes before or after the help. */
		if ((i >= MAX_BANNER_LINES && i + MAX_BANNER_LINES < lines->count) ||
		    !contains_any_nocase(line, WORDS("unknown", "invalid", "unrecognized", "not a ",
						     "no such")) ||
		    !help_has_word(line, HELP_COMMAND_WORDS " choice object"))
			continue;
		for (const char *at = line; (at = strstr(at, name)); at++)
			if (at > line && is_one_of(at[-1], "'\"` ") &&
			    (at[-1] == ' ' ? !at[length] : is_one_of(at[length], "'\"`")))
				return true;
	}
	return false;
}
