/*
 * Finds environment variables in a help text. Flag values are also written in capitals, so a name
 * counts only with further evidence.
 */
#include <stdio.h>
#include <string.h>

#include "workflow/probe/help/help.h"

#define VARIABLE UPPER_CASE DIGITS "_"
#define WORD VARIABLE LOWER_CASE

struct mention {
	const char *line;
	const char *name;
	size_t length;
};

static bool comes_after(const struct mention *mention, const char *text)
{
	const size_t length = strlen(text);

	return (size_t)(mention->name - mention->line) >= length &&
	       strncasecmp(mention->name - length, text, length) == 0;
}

/* As in "$HOME", clap's "[env: NAME=]", click's "[env var: NAME]", and plain words. */
static bool is_labelled(const struct mention *mention)
{
	static const char *const labels[] = {
		"$", "${", "env: ", "env var: ", "env var ", "env[", "environment variable ",
	};
	const char *rest = mention->name + mention->length;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (comes_after(mention, labels[i]))
			return true;
	rest += *rest && strchr("`'\"", *rest);
	return starts_with(rest, " environment") || starts_with(rest, " env var");
}

/* As in "--log-level LOG_LEVEL" and "--out=<OUT_DIR>". */
static bool is_value_of_flag(const struct mention *mention)
{
	const char *at = mention->name;

	while (at > mention->line && mention->name - at < 2 && strchr(" =<[", at[-1]))
		at--;
	while (at > mention->line && mention->name - at < HELP_MAX_NAME_LENGTH &&
	       strchr(WORD "-", at[-1]))
		at--;
	return *at == '-';
}

static bool mentions_environment(const char *line)
{
	return line && (strcasestr(line, "environment") || strcasestr(line, "env var"));
}

static int add_name(struct strlist *names, const char *name, size_t length)
{
	char copy[HELP_MAX_NAME_LENGTH + 1];

	if (length > HELP_MAX_NAME_LENGTH || names->count >= HELP_MAX_VARIABLES)
		return 0;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, name);
	return strlist_has(names, copy) ? 0 : strlist_add(names, copy);
}

static int read_line(const char *line, bool in_section, bool is_near, struct strlist *names)
{
	const char *first = line + strspn(line, " ");

	for (const char *at = line; *(at += strcspn(at, WORD)); at += strspn(at, WORD)) {
		const struct mention mention = { line, at, strspn(at, VARIABLE) };

		if (mention.length < 2 || mention.length != strspn(at, WORD) ||
		    !strchr(UPPER_CASE, at[0]))
			continue;
		if (is_labelled(&mention) || (in_section && at == first) ||
		    ((in_section || is_near) && memchr(at, '_', mention.length) &&
		     !is_value_of_flag(&mention)))
			TRY(add_name(names, at, mention.length));
	}
	return 0;
}

int help_variables(const struct strlist *lines, struct strlist *names)
{
	bool in_section = false;

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i];
		/* A sentence may be wrapped. */
		const bool is_near = mentions_environment(line) ||
				     mentions_environment(lines->items[i + 1]) ||
				     (i > 0 && mentions_environment(lines->items[i - 1]));
		const bool is_heading = help_is_heading(line);

		/* An apparent heading may be a sentence that ends with a colon. */
		TRY(read_line(line, in_section && !is_heading, is_near, names));
		if (is_heading)
			in_section = mentions_environment(line);
	}
	return 0;
}
