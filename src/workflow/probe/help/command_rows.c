/*
 * Reads a line of a list of commands:
 *
 *	add, a <name>   Add a thing     a row of a table, with " - " or ": " in some
 *	ar, awk, cat,                   a list with commas
 *	ca    cms    crl                or in columns
 */
#include "workflow/probe/help/rows.h"

#define MIN_LIST_ITEMS 3
#define QUOTES "'\"`"

bool command_is_list(const char *text, bool continues_list)
{
	size_t items = 0, commas = 0, gaps = 0;

	for (const char *at = text; *at; items++) {
		if (is_one_of(*at, UPPER_CASE "<{(") && !continues_list)
			return false;
		at += strcspn(at, " ,");
		if (*at == ' ' && !help_is_gap(at))
			return false;
		commas += *at == ',';
		gaps += *at == ' ';
		at += strspn(at, " ,");
	}
	if (commas > 0 && gaps > 0)
		return false;
	return continues_list || items >= MIN_LIST_ITEMS || ends_with(text, ",");
}

int command_read_list(const char *text, enum help_evidence evidence, struct help_list *commands)
{
	while (*(text += strspn(text, " ,|{"))) {
		const struct slice name = { text, help_name_length(text) };

		if (!*slice_end(name) || is_one_of(*slice_end(name), " ,|}.*"))
			TRY(help_list_add_name(commands, name, evidence));
		text += strcspn(text, " ,|");
	}
	return 0;
}

/* Returns the length of a name in a row, or 0. */
static size_t measure_name(const char *text)
{
	const size_t length = help_name_length(text);

	return !text[length] || is_one_of(text[length], " ,|*:)") ? length : 0;
}

/* Returns what follows "(co)" or "(a, b)" after a name, or NULL if they are not there. */
static const char *skip_bracketed_aliases(const char *text)
{
	size_t length;

	if (!starts_with(text, " ("))
		return NULL;
	for (text += strlen(" ("); (length = measure_name(text)); text += strspn(text, ", ")) {
		text += length;
		if (*text != ',')
			return *text == ')' ? text + 1 : NULL;
	}
	return NULL;
}

static int add_names(const char *text, const char *end, struct help_entry *entry)
{
	while ((text += strspn(text, " ,|(")) < end) {
		TRY(help_entry_add_name(entry, (struct slice){ text, help_name_length(text) }));
		text += strcspn(text, " ,|");
	}
	return 0;
}

static const char *skip_operands(const char *text)
{
	const char *gap = strstr(text, "  ");
	const char *dash = strstr(text, " - ");

	if (starts_with(text, ": "))
		return text + 1;
	if (dash && (dash == text || (gap && dash < gap + help_indent(gap))))
		return dash + strlen(" -");
	if (gap && gap[-1] != '.')
		text = gap;
	for (;;) {
		const char *start = text + help_indent(text);
		const struct slice word = slice_between(start, help_word_end(start));

		if (text == gap ? !is_one_of(*start, "<[") || slice_find(word, ": ")
				: !help_is_placeholder(word) && !slice_is(word, "..."))
			return start;
		text = slice_end(word);
	}
}

int command_read_row(const char **text, struct help_entry *entry)
{
	const char *start = *text;
	const char *end = start + measure_name(start);
	const char *after_aliases;

	if (end == start || help_is_placeholder(slice_between(start, end)) ||
	    (is_one_of(*start, UPPER_CASE) && !help_is_gap(end)))
		return 0;
	for (;;) {
		const char *alias = end + (starts_with(end, " | ") ? 1 : 0);

		if (!is_one_of(*alias, ",|"))
			break;
		alias += 1 + (alias[1] == ' ');
		if (measure_name(alias) == 0)
			break;
		end = alias + measure_name(alias);
	}
	if ((after_aliases = skip_bracketed_aliases(end)))
		end = after_aliases;
	TRY(add_names(start, end, entry));
	end += *end == '*' || (*end == ':' && (!end[1] || help_is_gap(end + 1)));
	*text = skip_operands(end);
	return 0;
}

/* For a row such as "b  alias: build", the command comes first. */
static int read_alias_of(const char *target, struct help_entry *entry)
{
	struct strlist *names = &entry->names;
	const struct slice name = help_bare_word(slice_of(target));
	char *alias = names->items[0];

	if (name.size == 0 || help_name_length(name.at) != name.size)
		return 0;
	TRY(help_entry_add_name(entry, name));
	names->items[0] = names->items[names->count - 1];
	names->items[names->count - 1] = alias;
	buffer_resize(&entry->description, 0);
	return 0;
}

int command_read_aliases(struct help_entry *entry)
{
	static const char *const targets[] = { "alias: ", "alias for ", "alias of " };
	static const char *const labels[] = { "[aliases: ", "[alias: ", "(aliases: ", "(alias: " };
	const char *text = buffer_text(&entry->description);

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (strncasecmp(text, targets[i], strlen(targets[i])) == 0)
			return read_alias_of(text + strlen(targets[i]), entry);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		const char *label = strstr(text, labels[i]);

		if (!label)
			continue;
		TRY(add_names(label + strlen(labels[i]), label + strcspn(label, "])"), entry));
		buffer_resize(&entry->description, slice_trim(slice_between(text, label)).size);
		break;
	}
	return 0;
}

/* Returns the length of a word that could be a command in a call, or 0. */
static size_t measure_word(const char *text)
{
	const size_t length = strspn(text, LOWER_CASE DIGITS "-");

	return is_one_of(*text, LOWER_CASE) &&
			       (!text[length] || is_one_of(text[length], " " QUOTES))
		       ? length
		       : 0;
}

int command_read_calls(const char *line, const char *program, bool is_example,
		       struct help_list *calls)
{
	const char *start = line + strspn(line, " $");

	for (const char *at = line; *program && (at = strstr(at, program)); at += strlen(program)) {
		const bool is_quoted = at > line && is_one_of(at[-1], QUOTES);
		struct slice words = { at + strlen(program) + 1, 0 };

		if (words.at[-1] != ' ' || !(is_quoted || (is_example && at == start)) ||
		    (words.size = measure_word(words.at)) == 0)
			continue;
		if (*slice_end(words) == ' ' && measure_word(slice_end(words) + 1) > 0)
			words.size += 1 + measure_word(slice_end(words) + 1);
		TRY(help_list_add_name(calls, words, is_quoted ? HELP_GUESSED : HELP_UNLIKELY));
	}
	return 0;
}
