/* Reads what completions offer, and the declarations in the scripts for fish and zsh. */
#include <stdio.h>

#include "base/text/search.h"
#include "workflow/probe/help/rows.h"

int help_parse_offer(const char *line, struct help *help)
{
	const struct slice flag = { line, flag_length(line) };
	const struct slice name = flag.size ? flag : (struct slice){ line, help_name_length(line) };
	const char *rest = slice_end(name) + (flag.size > 0 && *slice_end(name) == '=');
	AUTO_HELP_ENTRY struct help_entry entry = { .evidence = HELP_IMPLIED };

	if (*rest && !help_is_gap(rest))
		return 0;
	entry.value = rest > slice_end(name) ? HELP_TAKES_VALUE : HELP_VALUE_UNKNOWN;
	TRY(help_entry_add_name(&entry, name));
	TRY(help_entry_describe(&entry, rest));
	return help_list_add(flag.size ? &help->flags : &help->commands, &entry);
}

/* Takes the next word of a command line, and removes its quotes. */
static int take_word(const char **text, struct buffer *word)
{
	char quote = '\0';

	TRY(buffer_reserve(word, 1));
	buffer_resize(word, 0);
	for (*text += help_indent(*text); **text && (quote || **text != ' '); ++*text) {
		if (**text == '\\' && (*text)[1])
			TRY(buffer_append(word, ++*text, 1));
		else if (quote ? **text == quote : is_one_of(**text, "'\""))
			quote = (char)(quote ? '\0' : **text);
		else
			TRY(buffer_append(word, *text, 1));
	}
	return 0;
}

/* One call of fish's `complete`. */
struct declaration {
	struct help_entry entry;
	struct buffer condition;
	struct buffer arguments;
};

static void declaration_release(struct declaration *declaration)
{
	help_entry_release(&declaration->entry);
	buffer_release(&declaration->condition);
	buffer_release(&declaration->arguments);
}

static char fish_option_letter(const char *word)
{
	static const char *const long_names[][2] = {
		{ "--short-option", "s" }, { "--long-option", "l" }, { "--old-option", "o" },
		{ "--description", "d" },  { "--condition", "n" },   { "--arguments", "a" },
		{ "--command", "c" },	   { "--exclusive", "x" },   { "--require-parameter", "r" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(long_names); i++)
		if (starts_with(word, "--") && word[2] && starts_with(long_names[i][0], word))
			return long_names[i][1][0];
	return (char)(word[0] == '-' && word[1] != '-' ? word[strlen(word) - 1] : '\0');
}

static int set_fish_option(struct declaration *declaration, char letter, const char *value)
{
	char name[HELP_MAX_NAME_LENGTH + 2];

	if (letter == 'd')
		return help_entry_describe(&declaration->entry, value);
	if (letter == 'n' || letter == 'a')
		return buffer_printf(letter == 'n' ? &declaration->condition
						   : &declaration->arguments,
				     " %s ", value);
	snprintf(name, sizeof(name), "%s%s", letter == 'l' ? "--" : "-", value);
	return letter != 'c' && flag_length(name) == strlen(name)
		       ? help_entry_add_name(&declaration->entry, slice_of(name))
		       : 0;
}

static int read_declaration(const char *text, struct declaration *declaration)
{
	AUTO_BUFFER struct buffer word = { 0 };

	declaration->entry.value = HELP_NO_VALUE;
	while (*text) {
		char letter;

		TRY(take_word(&text, &word));
		letter = fish_option_letter(word.data);
		if (is_one_of(letter, "rx") ||
		    (letter && word.data[1] != '-' && strpbrk(word.data, "rx")))
			declaration->entry.value = HELP_TAKES_VALUE;
		if (!is_one_of(letter, "slodnac"))
			continue;
		TRY(take_word(&text, &word));
		TRY(set_fish_option(declaration, letter, word.data));
	}
	return 0;
}

static bool applies_to(const char *condition, const char *path)
{
	const bool is_for_program =
		!condition[0] || starts_with(condition, " not ") ||
		find_any(condition, WORDS("use_subcommand", "needs_", "no_subcommand"));
	char word[HELP_MAX_NAME_LENGTH + 3];

	if (!path[0] || is_for_program)
		return !path[0] && is_for_program;
	snprintf(word, sizeof(word), " %s ", path);
	return strstr(condition, word);
}

int help_parse_fish(const struct strlist *lines, const char *path, struct help *help)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *text = lines->items[i] + help_indent(lines->items[i]);
		AUTO(declaration_release) struct declaration declaration = { 0 };
		struct help_entry *entry = &declaration.entry;
		const char *arguments;

		if (!starts_with(text, "complete ") || !strstr(text, path))
			continue;
		TRY(read_declaration(text, &declaration));
		arguments = buffer_text(&declaration.arguments);
		if (!applies_to(buffer_text(&declaration.condition), path))
			continue;
		if (entry->names.count > 0) {
			TRY(help_list_add(&help->flags, entry));
		} else if (!path[0] && arguments[0] && !strpbrk(arguments, "($")) {
			TRY(command_read_list(arguments, HELP_IMPLIED, &help->commands));
			TRY(help_entry_add_name(entry, slice_trim(slice_of(arguments))));
			if (help_list_find(&help->commands, slice_trim(slice_of(arguments))))
				TRY(help_list_add(&help->commands, entry));
		}
	}
	return 0;
}

/* Reads "[description]:value" at `text`, which follows the names of a flag. */
static int read_zsh_flag(const char *text, struct help_entry *entry, struct help_list *flags)
{
	const char *open = text + strspn(text, "'\"}=+-");
	const char *close = open + strcspn(open, "]");
	AUTO_FREE char *description = NULL;

	if (*open != '[' || !*close)
		return 0;
	if (!(description = strndup(open + 1, (size_t)(close - open - 1))))
		return -1;
	entry->value =
		close[1 + strspn(close + 1, "'\"")] == ':' ? HELP_TAKES_VALUE : HELP_NO_VALUE;
	TRY(help_entry_describe(entry, description));
	return help_list_add(flags, entry);
}

/* As in '(-q)--verbose[say more]' and {-o,--out}'[write here]:file:_files'. */
static int read_zsh_specification(const char *text, struct help_list *flags)
{
	AUTO_HELP_ENTRY struct help_entry entry = { 0 };

	text += strspn(text, "'\"");
	if (*text == '(')
		text += strcspn(text, ")");
	text += strspn(text, ")'\"*\\{");
	while (flag_length(text) > 0) {
		struct slice name = { text, flag_length(text) };

		text = slice_end(name);
		name.size -= name.at[name.size - 1] == '+';
		TRY(help_entry_add_name(&entry, name));
		text += strspn(text, "=,");
	}
	return read_zsh_flag(text, &entry, flags);
}

/* As in 'add:add a thing'. Values are declared in the same way. */
static int read_zsh_item(const char *text, struct help_list *commands)
{
	AUTO_HELP_ENTRY struct help_entry entry = { .evidence = HELP_GUESSED };
	const size_t length = *text ? strspn(text + 1, LOWER_CASE DIGITS "-_") : 0;
	AUTO_FREE char *description = NULL;

	if (!is_one_of(text[0], "'\"") || !is_one_of(text[1], LOWER_CASE) ||
	    text[length + 1] != ':')
		return 0;
	if (!(description = strndup(text + length + 2, strcspn(text + length + 2, "'\""))))
		return -1;
	TRY(help_entry_add_name(&entry, (struct slice){ text + 1, length }));
	TRY(help_entry_describe(&entry, description));
	return strchr(description, ':') ? 0 : help_list_add(commands, &entry);
}

int help_parse_zsh(const struct strlist *lines, struct help *help)
{
	for (size_t i = 0; i < lines->count; i++) {
		const char *text = lines->items[i] + help_indent(lines->items[i]);
		AUTO_BUFFER struct buffer word = { 0 };

		TRY(read_zsh_item(text, &help->commands));
		while (*text && *text != '#') {
			const char *start = text;
			AUTO_FREE char *raw = NULL;

			TRY(take_word(&text, &word));
			if (!(raw = strndup(start, (size_t)(text - start))))
				return -1;
			TRY(read_zsh_specification(raw, &help->flags));
			text += help_indent(text);
		}
	}
	return 0;
}
