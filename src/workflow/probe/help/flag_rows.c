/*
 * Reads a row of a table of flags:
 *
 *	-o, --output=FILE      GNU, and with a space or <angle brackets> most others
 *	-o FILE, --out FILE    argparse
 *	-in infile             OpenSSL and Go
 *	--name  -n  TEXT       a column for each part
 */
#include <stdio.h>

#include "workflow/probe/help/rows.h"

#define MAX_VALUE_WORDS 3

static size_t negation_length(const char *text)
{
	if (starts_with(text, "[no-]"))
		return strlen("[no-]");
	return starts_with(text, "[no]") ? strlen("[no]") : 0;
}

size_t flag_length(const char *text)
{
	const size_t dashes = text[0] == '-' ? 1 + (text[1] == '-') : 0;
	size_t length = dashes + negation_length(text + dashes);

	if (dashes == 1 && is_one_of(text[1], "?#@:.") && (!text[2] || is_one_of(text[2], " ,|]")))
		return 2;
	if (dashes == 0 || !is_one_of(text[length], ALPHANUMERIC))
		return 0;
	while (length <= HELP_MAX_NAME_LENGTH &&
	       (is_one_of(text[length], ALPHANUMERIC "-_+") ||
		(text[length] == '.' && is_one_of(text[length + 1], ALPHANUMERIC))))
		length++;
	/* --with-<name> is a pattern. */
	return length > HELP_MAX_NAME_LENGTH || text[length - 1] == '-' ? 0 : length;
}

static int add_joined(struct help_entry *entry, struct slice start, struct slice middle,
		      struct slice end)
{
	char name[2 * HELP_MAX_NAME_LENGTH];

	snprintf(name, sizeof(name), "%.*s%.*s%.*s", (int)start.size, start.at, (int)middle.size,
		 middle.at, (int)end.size, end.at);
	return help_entry_add_name(entry, slice_of(name));
}

int flag_read_names(const char **text, struct help_entry *entry)
{
	const struct slice none = slice_of("");
	const struct slice dashes = { *text, strspn(*text, "-") };
	const size_t negation = negation_length(slice_end(dashes));
	const struct slice name =
		slice_between(slice_end(dashes) + negation, *text + flag_length(*text));
	struct slice suffix;

	*text = slice_end(name);
	TRY(add_joined(entry, dashes, none, name));
	if (negation > 0)
		return add_joined(entry, dashes,
				  (struct slice){ slice_end(dashes) + 1, negation - 2 }, name);
	if (!starts_with(*text, "[-") || dashes.size != 2)
		return 0;
	suffix = (struct slice){ *text + 1, strspn(*text + 1, LOWER_CASE "-") };
	if (*slice_end(suffix) != ']')
		return 0;
	*text = slice_end(suffix) + 1;
	return add_joined(entry, dashes, name, suffix);
}

static bool ends_column(const char *text)
{
	return !*text || help_is_gap(text) || starts_with(text, " : ") ||
	       starts_with(text, " - ") || starts_with(text, " -- ");
}

/* Returns the next name of the same row, or NULL. */
static const char *next_name(const char *text)
{
	const char *name = text + strspn(text, " ,|/()");
	size_t length;

	if (starts_with(name, "or "))
		name += strlen("or ");
	if (name == text || (length = flag_length(name)) == 0)
		return NULL;
	/* After a gap, it could also be the first word of the description. */
	if (help_is_gap(text) && !ends_column(name + length) && name[length] != ',')
		return NULL;
	return name;
}

static const char *skip_value(const char *text)
{
	size_t depth = 0;

	for (; *text && !help_is_gap(text); text++) {
		if (depth == 0 && (*text == ' ' || (is_one_of(*text, ",|") && next_name(text))))
			break;
		if (is_one_of(*text, "[({<"))
			depth++;
		else if (is_one_of(*text, "])}>") && depth > 0)
			depth--;
	}
	return text;
}

static bool looks_like_value(struct slice word)
{
	if (slice_find(word, ": "))
		return false;
	return help_is_placeholder(word) || slice_find(word, "|") || slice_find(word, "=") ||
	       slice_is(word, "...");
}

/* Returns the end of the words after a flag that stand for its value, or `text` if none do. */
static const char *skip_spaced_value(const char *text)
{
	const bool starts_sentence =
		is_one_of(text[1], UPPER_CASE) && is_one_of(text[2], LOWER_CASE);
	const char *certain = text;
	const char *at = text;

	if (text[1] == '(' && !looks_like_value(slice_between(text + 1, skip_value(text + 1))))
		return text;
	for (size_t words = 1; *at == ' ' && !ends_column(at); words++) {
		const struct slice word = slice_between(at + 1, skip_value(at + 1));

		if (certain == at && looks_like_value(word))
			certain = slice_end(word);
		else if (words > MAX_VALUE_WORDS)
			break;
		at = slice_end(word);
		if (next_name(at) && (words == 1 || certain == at))
			return at;
		if (*at ? ends_column(at) : words == 1 && !starts_sentence)
			return at;
	}
	return certain;
}

static const char *read_attached_value(const char *text, struct help_entry *entry)
{
	const char *end;

	if (starts_with(text, "..."))
		return text + strlen("...");
	if (!is_one_of(text[0], "=[<{:#") || (text[0] == ':' && (!text[1] || text[1] == ' ')))
		return text;
	end = skip_value(text);
	/* Some programs show a switch with its default. */
	if (!help_word_in(help_bare_word(slice_between(text + 1, end)), "true false"))
		entry->value = HELP_TAKES_VALUE;
	return end;
}

static const char *read_value_column(const char *text, struct help_entry *entry)
{
	const char *start = text + help_indent(text);
	const struct slice word = slice_between(start, skip_value(start));

	if (!help_is_gap(text) || !help_is_placeholder(word) || *start == '[' ||
	    (*start != '<' && !ends_column(slice_end(word))))
		return text;
	entry->value = HELP_TAKES_VALUE;
	return slice_end(word);
}

int flag_read_row(const char **text, struct help_entry *entry)
{
	const char *name = *text;

	entry->value = HELP_NO_VALUE;
	do {
		const char *end;

		*text = name;
		TRY(flag_read_names(text, entry));
		*text = read_attached_value(*text, entry);
		if (**text != ' ' || next_name(*text))
			continue;
		end = skip_spaced_value(*text);
		if (end > *text)
			entry->value = HELP_TAKES_VALUE;
		*text = end;
	} while ((name = next_name(*text)));
	*text += strspn(*text, ",:)");
	*text = read_value_column(*text, entry);
	return 0;
}

int flag_read_sentence(const char *line, struct help_list *flags)
{
	for (const char *at = line; (at = strstr(at, "he -")); at++) {
		const struct slice flag = { at + strlen("he "), flag_length(at + strlen("he ")) };

		if (flag.size > 0 && at > line && at[-1] == 'T' &&
		    (starts_with(slice_end(flag), " flag") ||
		     starts_with(slice_end(flag), " option")))
			TRY(help_list_add_name(flags, flag, HELP_LISTED));
	}
	return 0;
}

int flag_read_mentions(const char *line, struct help_list *mentions)
{
	const char *start = line + help_indent(line);

	for (const char *at = line; (at = strchr(at, '-'));) {
		AUTO_HELP_ENTRY struct help_entry entry = { 0 };

		/* In the middle of a sentence, -1 is a number. */
		if ((at > line && !is_one_of(at[-1], " [({|,/'\"`")) || flag_length(at) == 0 ||
		    (is_one_of(at[1], DIGITS) && at != start && !is_one_of(at[-1], "[|"))) {
			at++;
			continue;
		}
		TRY(flag_read_names(&at, &entry));
		for (size_t i = 0; i < entry.names.count; i++)
			TRY(help_list_add_name(mentions, slice_of(entry.names.items[i]),
					       HELP_GUESSED));
	}
	return 0;
}
