/* Finds the words in a help text that look like a flag or a command and are not in the report. */
#include "workflow/probe/cli/explorer.h"

#define MAX_NAMED 8

static bool is_within(const struct node *node, const struct node *above)
{
	while (node && node != above)
		node = node->parent;
	return node;
}

/* Collects the flags that the help of a node can mean: its own, and those above and below it. */
static json_t *flags_in_reach(const struct cli_explorer *explorer, const struct node *node)
{
	AUTO_JSON json_t *names = json_object();

	for (size_t i = 0; i < explorer->count && names; i++) {
		const struct node *other = explorer->nodes[i];

		if (other->help.flags.index && (is_within(node, other) || is_within(other, node)) &&
		    json_object_update(names, other->help.flags.index) < 0)
			return NULL;
	}
	return take_pointer(&names);
}

/* -vv and -j4 are uses of -v and -j. */
static bool is_known_flag(const json_t *names, const char *name)
{
	bool is_cluster = name[1] != '-';

	for (const char *at = name + 1; *at && is_cluster; at++)
		is_cluster = (at > name + 1 && is_one_of(*at, DIGITS)) ||
			     json_object_get(names, (char[]){ '-', *at, '\0' });
	return is_cluster || json_object_get(names, name);
}

/* As -a is in "help -a". */
static bool is_in_pointer(const struct cli_explorer *explorer, const char *name)
{
	for (size_t i = 0; i < explorer->pointer_count; i++)
		if (strcmp(help_last_word(explorer->pointers[i].words), name) == 0)
			return true;
	return false;
}

/* `words` are one or two words that follow the program's name. */
static bool is_known_call(const struct cli_explorer *explorer, const char *words)
{
	const struct node *node = explorer->nodes[0];

	for (size_t i = 0; i < explorer->pointer_count; i++)
		if (strcmp(explorer->pointers[i].words, words) == 0)
			return true;
	for (struct slice rest = slice_of(words); rest.size > 0;) {
		const struct slice word = slice_split(&rest, ' ');
		const struct help_entry *entry = help_list_find(&node->help.commands, word);
		const struct node *parent = node;

		if (help_word_in(word, "help " HELP_COMMAND_WORDS))
			return true;
		for (size_t i = 1; i < explorer->count && entry && node == parent; i++)
			if (node_entry(explorer->nodes[i]) == entry)
				node = explorer->nodes[i];
		if (node == parent)
			return false;
		if (!node_has_commands(node))
			break;
	}
	return true;
}

struct unknown_words {
	struct buffer list;
	size_t count;
};

static void unknown_words_release(struct unknown_words *words)
{
	buffer_release(&words->list);
}

static int add_word(struct unknown_words *words, const char *word, struct vitro_error *err)
{
	if (++words->count <= MAX_NAMED &&
	    buffer_printf(&words->list, "%s%s", words->count > 1 ? ", " : "", word) < 0)
		return error_no_memory(err);
	return 0;
}

static int report_words(const struct cli_explorer *explorer, const struct node *node,
			const char *kind, const struct unknown_words *words,
			struct vitro_error *err)
{
	if (words->count == 0)
		return 0;
	return explorer_unexplored(explorer, node->path, err,
				   "%s are mentioned that no list has: %s%s", kind,
				   words->list.data, words->count > MAX_NAMED ? " and more" : "");
}

int check_mentions(const struct cli_explorer *explorer, const struct node *node,
		   struct vitro_error *err)
{
	const struct help *help = &node->help;
	const bool has_commands = node_has_commands(explorer->nodes[0]);
	AUTO_JSON json_t *names =
		help->mentions.count > 0 ? flags_in_reach(explorer, node) : json_object();
	AUTO(unknown_words_release) struct unknown_words flags = { 0 };
	AUTO(unknown_words_release) struct unknown_words commands = { 0 };

	if (!names)
		return error_no_memory(err);
	for (size_t i = 0; i < help->mentions.count; i++) {
		const char *name = help->mentions.entries[i].names.items[0];

		if (!is_known_flag(names, name) && !is_in_pointer(explorer, name))
			TRY(add_word(&flags, name, err));
	}
	/* Without commands, a word in an example is an operand. */
	for (size_t i = 0; i < help->calls.count; i++) {
		const struct help_entry *call = &help->calls.entries[i];

		if ((has_commands || call->evidence >= HELP_GUESSED) &&
		    !is_known_call(explorer, call->names.items[0]))
			TRY(add_word(&commands, call->names.items[0], err));
	}
	TRY(report_words(explorer, node, "flags", &flags, err));
	return report_words(explorer, node, "commands", &commands, err);
}
