/* Finds where a help text says that there is more: other calls, a manual page, or a web site. */
#include "base/text/search.h"
#include "workflow/probe/help/rows.h"

#define MAX_CALL_WORDS 4
#define MAX_CALLS 32
#define QUOTES "'\"`"
#define SENTENCE_WORDS                                                                       \
	"a an and are at by can command for from gives has if in instead is lists of on or " \
	"prints shows that the to which will with"
#define LIST_VERBS "list lists print prints show shows display displays describe dump see"

struct finder {
	const struct help *help;
	const struct help_subject *subject;
	struct help_pointers *pointers;
};

static int add_call(const struct finder *finder, const char *call, bool lists_flags)
{
	struct help_pointers *pointers = finder->pointers;

	if (strlist_has(&pointers->calls, call))
		return 0;
	if (pointers->calls.count == MAX_CALLS)
		return strlist_add(&pointers->others, call);
	TRY(strlist_add(&pointers->calls, call));
	return lists_flags ? strlist_add(&pointers->flag_calls, call) : 0;
}

static int add_own_call(const struct finder *finder, const char *words)
{
	const char *path = finder->subject->path;
	AUTO_FREE char *call = format_text("%s%s%s", path, path[0] ? " " : "", words);

	return call ? add_call(finder, call, false) : -1;
}

static bool asks_for_help(struct slice word, const char *line)
{
	return slice_find(word, "help") || help_word_in(word, "-h -hh -? options flags commands") ||
	       (help_word_in(word, "list --list") && help_has_word(line, "commands subcommands"));
}

enum call_kind { CALL_NONE, CALL_LITERAL, CALL_PER_COMMAND, CALL_WITH_PLACEHOLDER };

/* Reads the arguments at `text`, which end at a quote or where the sentence goes on. */
static int read_arguments(const char *text, const char *line, struct buffer *call)
{
	enum call_kind kind = CALL_LITERAL;
	bool is_for_help = false;

	for (size_t count = 0; count < MAX_CALL_WORDS; count++) {
		const struct slice raw = { text, strcspn(text, " )" QUOTES) };
		const struct slice word = help_bare_word(raw);

		if (word.size == 0 || word.size > HELP_MAX_NAME_LENGTH ||
		    (help_word_in(word, SENTENCE_WORDS) && !help_word_in(word, HELP_COMMAND_WORDS)))
			break;
		if (help_word_in(word, HELP_COMMAND_WORDS) && !slice_is(raw, "commands"))
			kind = CALL_PER_COMMAND;
		else if (kind == CALL_LITERAL &&
			 (help_is_placeholder(raw) ||
			  strspn(word.at, ALPHANUMERIC "-_.:=?") < word.size))
			kind = CALL_WITH_PLACEHOLDER;
		is_for_help |= asks_for_help(word, line);
		TRY(buffer_printf(call, "%s%.*s", count ? " " : "", (int)word.size, word.at));
		text = slice_end(raw);
		if (*text != ' ' || slice_end(word) + (*raw.at != *word.at) != text)
			break;
		text++;
	}
	return (int)(is_for_help ? kind : CALL_NONE);
}

/* Returns the arguments of a call of the program that starts at `at`, or NULL. */
static const char *skip_program(const struct finder *finder, const char *at)
{
	const char *const names[] = { finder->subject->program, finder->help->program };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && starts_with(at, names[i]) && at[strlen(names[i])] == ' ' &&
		    strcmp(names[i], help_last_word(finder->subject->path)) != 0)
			return at + strlen(names[i]) + 1;
	return NULL;
}

/* Returns the number of calls that the text names. */
static int read_calls(const struct finder *finder, const char *text, bool needs_quotes)
{
	int count = 0;

	for (const char *at = text; *at && count < MAX_CALLS; at++) {
		const bool is_quoted = at > text && is_one_of(at[-1], QUOTES);
		const bool starts_word = at == text || is_one_of(at[-1], " (");
		const bool is_flag = starts_with(at, "--help") || starts_with(at, "--list");
		AUTO_BUFFER struct buffer call = { 0 };
		const char *arguments;
		int kind;

		if (!is_quoted && (!starts_word || needs_quotes))
			continue;
		if (!(arguments = is_flag ? at : skip_program(finder, at)))
			continue;
		TRY(kind = read_arguments(arguments, text, &call));
		count += kind != CALL_NONE;
		if (kind == CALL_LITERAL)
			TRY(is_flag ? add_own_call(finder, call.data)
				    : add_call(finder, call.data,
					       help_has_word(text, "flags options")));
		if (kind == CALL_WITH_PLACEHOLDER)
			TRY(strlist_add(&finder->pointers->others, text));
		if (kind != CALL_NONE)
			at = arguments + strnlen(arguments, call.size) - 1;
	}
	return count;
}

/* As in "tool(1)", "tool-add(8)" or "the man page". */
static bool names_manual(const struct finder *finder, const char *line)
{
	const char *program = finder->subject->program;

	for (const char *at = line; (at = strstr(at, program)); at += strlen(program)) {
		const char *end = at + strspn(at, ALPHANUMERIC "-_");

		if (starts_with(end, "(1)") || starts_with(end, "(8)") ||
		    (at - line >= 4 && strncmp(at - 4, "man ", 4) == 0))
			return true;
		at = end > at + strlen(program) ? end - strlen(program) : at;
	}
	return contains_any_nocase(line, WORDS("man page", "manpage", "man-page")) ||
	       help_has_word(line, "manual");
}

static bool points_further(const char *line)
{
	return contains_any_nocase(line, WORDS("for more", "more info", "more help", "more detail",
					       "for detail", "further ", "see also", "learn more",
					       "full list", "complete list", "online help")) ||
	       help_has_word(line, "documentation docs topics undocumented") ||
	       (help_has_word(line, "hidden plugins") &&
		help_has_word(line, "commands options flags"));
}

static bool says_partial(const char *line)
{
	const bool is_about_list = help_has_word(line, "commands subcommands options flags help");

	return starts_with(line, "...") ||
	       (is_about_list &&
		contains_any_nocase(line, WORDS("most ", "commonly", "frequently", "not the full",
						"not all", "some of", "not shown", "not listed",
						"abridged", "more commands", "more options",
						"other options are", "other commands are"))) ||
	       (help_has_word(line, "common basic main") && help_has_word(line, "commands"));
}

static int read_prose(const struct finder *finder)
{
	const struct strlist *prose = &finder->help->prose;
	struct help_pointers *pointers = finder->pointers;
	const char *pending = NULL;
	bool was_definite = false;

	for (size_t i = 0; i < prose->count; i++) {
		const char *line = prose->items[i];
		const bool has_address = strstr(line, "://");
		const bool has_manual = !has_address && names_manual(finder, line);
		int calls;

		TRY(calls = read_calls(finder, line, false));
		pointers->names_manual |= has_manual;
		/* "For more options" only introduces a call. */
		if (!pointers->partial && says_partial(line) &&
		    (calls == 0 || !strstr(line, "more ")) && !(pointers->partial = strdup(line)))
			return -1;
		/* A sentence may be wrapped, with its target on the line before or after. */
		if (pending && calls == 0 && !has_manual)
			TRY(strlist_add(&pointers->others, pending));
		pending = NULL;
		if (has_address &&
		    (points_further(line) || help_has_word(line, "manual guide help")))
			TRY(strlist_add(&pointers->others, line));
		else if (points_further(line) && calls == 0 && !has_manual &&
			 !(was_definite && is_one_of(*line, LOWER_CASE)))
			pending = line;
		was_definite = calls > 0 || has_manual;
	}
	return pending ? strlist_add(&pointers->others, pending) : 0;
}

/* As in "List all installed commands". */
static bool promises_list(const struct help_entry *entry)
{
	struct slice rest = slice_of(buffer_text(&entry->description));

	if (!rest.size || !help_word_in(slice_split(&rest, ' '), LIST_VERBS) ||
	    slice_starts(rest, "the commands "))
		return false;
	while (rest.size > 0) {
		const struct slice word = help_bare_word(slice_split(&rest, ' '));

		if (help_word_in(word, "commands subcommands options flags"))
			return true;
		if (!help_word_in(word,
				  "a all available full installed known list of supported the "
				  "top-level global advanced hidden extra more"))
			break;
	}
	return false;
}

static int read_flag(const struct finder *finder, const struct help_entry *flag)
{
	const char *description = buffer_text(&flag->description);

	TRY(read_calls(finder, description, true));
	for (size_t i = 0; i < flag->names.count; i++) {
		const char *name = flag->names.items[i];
		const bool is_plain = help_word_in(slice_of(name), "--help -help -h -?");

		if (is_plain && flag->value == HELP_TAKES_VALUE && strstr(name, "help")) {
			AUTO_FREE char *all = format_text("%s all", name);

			if (!all ||
			    (!finder->pointers->partial &&
			     !(finder->pointers->partial = format_text("%s takes a value", name))))
				return -1;
			return add_own_call(finder, all);
		}
		if (!is_plain && flag->value != HELP_TAKES_VALUE &&
		    ((strstr(name, "help") && !strstr(name, "helper")) ||
		     (!finder->subject->path[0] && promises_list(flag))))
			return add_own_call(finder, name);
	}
	return 0;
}

int help_find_pointers(const struct help *help, const struct help_subject *subject,
		       struct help_pointers *pointers)
{
	const struct finder finder = { help, subject, pointers };

	if (!help->is_manual)
		TRY(read_prose(&finder));
	for (size_t i = 0; i < help->flags.count; i++)
		if (!help->is_manual || promises_list(&help->flags.entries[i]))
			TRY(read_flag(&finder, &help->flags.entries[i]));
	for (size_t i = 0; i < help->commands.count && !subject->path[0]; i++)
		if (promises_list(&help->commands.entries[i]) ||
		    strlist_has(&help->commands.entries[i].names, "list-commands"))
			TRY(add_own_call(&finder, help->commands.entries[i].names.items[0]));
	return 0;
}

void help_pointers_release(struct help_pointers *pointers)
{
	strlist_release(&pointers->calls);
	strlist_release(&pointers->flag_calls);
	strlist_release(&pointers->others);
	free(pointers->partial);
	*pointers = (struct help_pointers){ 0 };
}
