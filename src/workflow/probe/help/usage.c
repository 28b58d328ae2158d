/*
 * Finds commands in usage lines, where they are the first operand:
 *
 *	tool [-v] add <name>            a line for each
 *	tool {start|stop}               alternatives
 *	tool {add,rm} ...               argparse, where only the dots tell them from choices
 *	tool OBJECT                     with a definition elsewhere, "OBJECT := { link | route }"
 */
#include "data/probe/operand_names.words.h"
#include "workflow/probe/help/rows.h"

#define MAX_DEFINITIONS 64

struct usage {
	const struct help_subject *subject;
	const struct help_list *operands; /* those that the help describes */
	struct help *help;
	const char *definitions[MAX_DEFINITIONS];
	size_t definition_count;
	struct help_list required;
	struct help_list optional;
	bool has_optional_choice;
};

static void usage_release(struct usage *usage)
{
	help_list_release(&usage->required);
	help_list_release(&usage->optional);
}

static struct slice next_word(const char **text)
{
	const char *start = *text + help_indent(*text);

	*text = help_word_end(start);
	return slice_between(start, *text);
}

static bool is_definition(const char *form)
{
	return starts_with(form + strcspn(form, " "), " := ");
}

/* Takes the first of the alternatives in `rest`. */
static struct slice next_alternative(struct slice *rest, char separator)
{
	size_t depth = 0, size = 0;
	struct slice alternative;

	for (; size < rest->size && (depth > 0 || rest->at[size] != separator); size++) {
		if (is_one_of(rest->at[size], "[({<"))
			depth++;
		else if (is_one_of(rest->at[size], "])}>") && depth > 0)
			depth--;
	}
	alternative = slice_trim((struct slice){ rest->at, size });
	*rest = slice_between(rest->at + size + (size < rest->size), slice_end(*rest));
	return alternative;
}

static struct slice inside_brackets(struct slice word)
{
	while (word.size > 0 && word.at[word.size - 1] == '.')
		word.size--;
	if (word.size < 2 || !is_one_of(word.at[0], "[({<") ||
	    !is_one_of(word.at[word.size - 1], "])}>") ||
	    (word.at[0] == '<' && !slice_find(word, "|")))
		return word;
	return slice_trim((struct slice){ word.at + 1, word.size - 2 });
}

/* Returns the name that an alternative starts with, or an empty slice. */
static struct slice leading_name(struct slice text)
{
	struct slice name = { text.at, text.size > 0 ? help_name_length(text.at) : 0 };

	if (name.size > text.size || !is_one_of(text.at[0], LOWER_CASE) ||
	    (name.size < text.size && text.at[name.size] != ' '))
		name.size = 0;
	return name;
}

static bool has_alternative(struct slice word, const char *name)
{
	for (struct slice rest = inside_brackets(word); rest.size > 0;)
		if (slice_is(leading_name(next_alternative(&rest, '|')), name))
			return true;
	return false;
}

/* Returns what follows the subject's name in a form, or NULL if the form is about another command.
 */
static const char *skip_subject(const char *form, const char *path, bool is_own)
{
	const char *name = help_last_word(path);
	struct slice word = next_word(&form);

	if (!path[0] || (is_own && slice_is(word, name)))
		return form;
	for (struct slice words = slice_of(path); words.size > 0;) {
		const struct slice wanted = slice_split(&words, ' ');

		do
			word = next_word(&form);
		while (slice_starts(word, "[") && (words.size > 0 || !has_alternative(word, name)));
		if (words.size > 0 || has_alternative(word, name))
			continue;
		/* The help of a command may abbreviate it. */
		if (!is_own || word.size == 0 || word.size > wanted.size ||
		    memcmp(word.at, wanted.at, word.size) != 0)
			return NULL;
	}
	return form;
}

static bool is_operand(const struct usage *usage, struct slice name)
{
	return help_word_in(name, DATA_OPERAND_NAMES) || help_list_find(usage->operands, name);
}

/* Adds the alternatives, unless one of them shows that they are operands. Returns their number. */
static int add_alternatives(struct usage *usage, struct slice text, char separator,
			    struct help_list *names)
{
	int count = 0;

	for (struct slice rest = text; rest.size > 0;) {
		const struct slice one = next_alternative(&rest, separator);
		const struct slice name = leading_name(one);

		if (name.size == 0 && flag_length(inside_brackets(one).at) == 0 &&
		    !slice_starts(one, "..."))
			return 0;
		count += name.size > 0 && !is_operand(usage, name);
	}
	for (struct slice rest = text; rest.size > 0 && count > 0;) {
		const struct slice name = leading_name(next_alternative(&rest, separator));

		if (count > 1 || !is_operand(usage, name))
			TRY(help_list_add_name(names, name, HELP_UNLIKELY));
	}
	return count;
}

static int expand_placeholder(struct usage *usage, struct slice name)
{
	for (size_t i = 0; i < usage->definition_count; i++) {
		const char *text = usage->definitions[i];

		if (!slice_is(name, "") && strcspn(text, " ") == name.size &&
		    memcmp(text, name.at, name.size) == 0) {
			/* Each is read once, however many forms use it. */
			usage->definitions[i] = "";
			text += name.size + strlen(" := ");
			return add_alternatives(
				usage,
				inside_brackets(*text == '{' ? next_word(&text) : slice_of(text)),
				'|', &usage->required);
		}
	}
	return 0;
}

static bool stands_for_flags(struct slice word)
{
	/* In "[command [flags]]", they are only the command's. */
	if (word.size > 1 && slice_find((struct slice){ word.at + 1, word.size - 1 }, " ["))
		word = slice_before(word, " [");
	return help_word_in(help_bare_word(word), "option options opts flag flags switches") ||
	       (is_one_of(word.at[0], "[<") &&
		(slice_find(word, "option") || slice_find(word, "OPTION") ||
		 slice_find(word, "flag")));
}

static bool stands_for_command(struct slice word)
{
	return help_word_in(help_bare_word(slice_before(help_bare_word(word), " ")),
			    HELP_COMMAND_WORDS);
}

static int read_first_operand(struct usage *usage, const char *text)
{
	for (struct slice word; (word = next_word(&text)).size > 0;) {
		const struct slice inside = inside_brackets(word);
		const struct slice bare = help_bare_word(word);
		int count;

		if (stands_for_flags(word) || (word.at[0] != '-' && slice_starts(bare, "-")))
			continue;
		if (stands_for_command(word)) {
			usage->help->takes_command = true;
			return expand_placeholder(usage, bare);
		}
		if (word.at[0] == '[') {
			TRY(count = add_alternatives(usage, inside, '|', &usage->optional));
			usage->has_optional_choice |= count > 1;
			continue;
		}
		if (word.at[0] == '{' && starts_with(text, " ...") && !slice_find(word, "|")) {
			AUTO_FREE char *names = strndup(inside.at, inside.size);

			return names ? command_read_list(names, HELP_LISTED, &usage->help->commands)
				     : -1;
		}
		/* This far down, <a|b> is a choice of values. */
		if (word.at[0] == '<' && strchr(usage->subject->path, ' '))
			return 0;
		if (word.at[0] != '{' && help_is_placeholder(bare))
			return expand_placeholder(usage, bare);
		return add_alternatives(usage, inside, '|', &usage->required);
	}
	return 0;
}

static int add_all(struct help_list *commands, const struct help_list *names,
		   enum help_evidence evidence)
{
	commands->is_full |= names->is_full;
	for (size_t i = 0; i < names->count; i++)
		TRY(help_list_add_name(commands, slice_of(names->entries[i].names.items[0]),
				       evidence));
	return 0;
}

/* A single word is more likely the name of an operand. */
static int weigh_names(const struct usage *usage, bool is_only_form)
{
	struct help_list *commands = &usage->help->commands;
	enum help_evidence required = is_only_form ? HELP_UNLIKELY : HELP_GUESSED;
	enum help_evidence optional = usage->has_optional_choice ? HELP_GUESSED : HELP_UNLIKELY;

	if (usage->required.count > 1)
		required = optional = HELP_IMPLIED;
	TRY(add_all(commands, &usage->required, required));
	return add_all(commands, &usage->optional, optional);
}

/* The flags after the name of a subcommand are that command's. */
static int read_flags(struct usage *usage, const char *text)
{
	const char *start = text;
	bool follows_flag = false;

	for (struct slice word; (word = next_word(&text)).size > 0;) {
		const struct slice first = word.at[0] == '[' ? inside_brackets(word) : word;
		const struct help_entry *command =
			help_list_find(&usage->help->commands, leading_name(first));

		if (command && command->evidence >= HELP_IMPLIED) {
			text = word.at;
			break;
		}
		usage->help->takes_flags |= stands_for_flags(word);
		usage->help->may_take_command |= !follows_flag && stands_for_command(word);
		follows_flag = flag_length(word.at) > 0;
	}
	return usage_read_flags(slice_between(start, text), &usage->help->flags);
}

int usage_read(const struct strlist *forms, const struct help_subject *subject, bool is_own,
	       const struct help_list *operands, struct help *help)
{
	AUTO(usage_release)
	struct usage usage = { .subject = subject, .operands = operands, .help = help };

	for (size_t i = 0; i < forms->count && usage.definition_count < MAX_DEFINITIONS; i++)
		if (is_own && is_definition(forms->items[i]))
			usage.definitions[usage.definition_count++] = forms->items[i];
	for (size_t i = 0; i < forms->count; i++) {
		const char *text = skip_subject(forms->items[i], subject->path, is_own);

		if (text && !is_definition(forms->items[i]))
			TRY(read_first_operand(&usage, text));
	}
	TRY(weigh_names(&usage, is_own && forms->count == 1));
	for (size_t i = 0; i < forms->count; i++) {
		const char *form = forms->items[i];
		const char *text = skip_subject(form, subject->path, is_own);

		/* An alias has the help of the command that it stands for. */
		if (is_definition(form) || (!text && i == 0))
			TRY(is_own ? usage_read_flags(slice_of(form), &help->flags) : 0);
		else if (text)
			TRY(read_flags(&usage, text));
	}
	return 0;
}

int help_parse_forms(const struct strlist *forms, const struct help_subject *subject,
		     struct help *help)
{
	return usage_read(forms, subject, false, &(struct help_list){ 0 }, help);
}
