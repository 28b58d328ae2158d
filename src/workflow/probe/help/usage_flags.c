/* Finds the flags in a usage line, such as "[-46v] [-o FILE] [-q | --quiet] [-f[amily] NAME]". */
#include <stdio.h>

#include "workflow/probe/help/rows.h"

/* Tells -abc, which is three flags, from -name, which is one. */
static bool is_cluster(struct slice flag, const struct help_list *flags)
{
	bool are_known = true, are_sorted = true, has_vowel = false, is_mixed = false;

	if (flag.size < 3 || help_list_find(flags, flag))
		return false;
	for (size_t i = 1; i < flag.size; i++) {
		const char letter = flag.at[i];

		if (!is_one_of(letter, ALPHANUMERIC) || memchr(flag.at, letter, i))
			return false;
		are_known &=
			help_list_find(flags, (struct slice){ (char[]){ '-', letter }, 2 }) != NULL;
		are_sorted &= i == 1 || ascii_lower(flag.at[i - 1]) <= ascii_lower(letter);
		has_vowel |= is_one_of(letter, "aeiouy");
		is_mixed |= i > 1 && is_one_of(letter, UPPER_CASE);
	}
	return are_known || are_sorted || is_mixed || !has_vowel;
}

static int add_cluster(struct slice cluster, struct help_list *flags)
{
	for (size_t i = 1; i < cluster.size; i++) {
		AUTO_HELP_ENTRY struct help_entry entry = { .value = HELP_NO_VALUE };

		TRY(help_entry_add_name(&entry,
					(struct slice){ (char[]){ '-', cluster.at[i] }, 2 }));
		TRY(help_list_add(flags, &entry));
	}
	return 0;
}

/* Reads the rest of a name that may be abbreviated, as in -f[amily]. */
static int read_long_form(const char **text, struct help_entry *entry)
{
	const size_t length = **text == '[' ? strspn(*text + 1, LOWER_CASE "-") : 0;
	char name[2 * HELP_MAX_NAME_LENGTH];

	if (length == 0 || (*text)[length + 1] != ']' || entry->names.count == 0)
		return 0;
	snprintf(name, sizeof(name), "%s%.*s", entry->names.items[0], (int)length, *text + 1);
	*text += length + strlen("[]");
	return help_entry_add_name(entry, slice_of(name));
}

/* Outside brackets, the next word is more often an operand. */
static enum help_value value_after(const char *text, size_t depth)
{
	if (is_one_of(text[0], "=[<:"))
		return HELP_TAKES_VALUE;
	if (starts_with(text, ") <") && depth > 1)
		return HELP_TAKES_VALUE;
	if (text[0] != ' ' || is_one_of(text[1], "-|])}.") || starts_with(text, " [-"))
		return HELP_NO_VALUE;
	return depth > 0 ? HELP_TAKES_VALUE : HELP_VALUE_UNKNOWN;
}

/* Returns the long name after a short one, as in "-q | --quiet", or NULL. */
static const char *find_long_name(const char *text, const struct help_list *flags)
{
	const char *name = text + strspn(text, " |,");
	const struct slice flag = { name, flag_length(name) };

	if (!memchr(text, '|', (size_t)(name - text)) || !slice_starts(flag, "--"))
		return NULL;
	return help_list_find(flags, flag) ? NULL : name;
}

static int read_flag(const char **text, size_t depth, struct help_list *flags)
{
	const struct slice flag = { *text, flag_length(*text) };
	AUTO_HELP_ENTRY struct help_entry entry = { 0 };
	const char *long_name;

	if (!is_one_of(*slice_end(flag), "=[<") && is_cluster(flag, flags)) {
		*text = slice_end(flag);
		return add_cluster(flag, flags);
	}
	TRY(flag_read_names(text, &entry));
	TRY(read_long_form(text, &entry));
	if (flag.size == 2 && !help_list_find(flags, flag) &&
	    (long_name = find_long_name(*text, flags))) {
		*text = long_name;
		TRY(flag_read_names(text, &entry));
	}
	entry.value = value_after(*text, depth);
	return help_list_add(flags, &entry);
}

int usage_read_flags(struct slice text, struct help_list *flags)
{
	size_t depth = 0;

	for (const char *at = text.at; at < slice_end(text);) {
		const bool starts_word = at == text.at || is_one_of(at[-1], " [({|");

		if (starts_word && flag_length(at) > 0 &&
		    !help_word_in(help_bare_word((struct slice){ at + 1, flag_length(at) - 1 }),
				  "option options -option -options flag flags")) {
			TRY(read_flag(&at, depth, flags));
			continue;
		}
		if (is_one_of(*at, "[({"))
			depth++;
		else if (is_one_of(*at, "])}") && depth > 0)
			depth--;
		at++;
	}
	return 0;
}
