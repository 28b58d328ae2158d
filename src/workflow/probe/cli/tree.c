/* The tree of a program's commands, which also holds the words that turn out not to be any. */
#include "base/text/format.h"
#include "workflow/probe/cli/explorer.h"

#define MAX_GUESSES 250

static int add_node(struct cli_explorer *explorer, struct node *parent, size_t position)
{
	AUTO_FREE struct node *node = calloc(1, sizeof(*node));
	const char *above = parent ? parent->path : "";
	AUTO_FREE char *path =
		format_text("%s%s%s", above, above[0] ? " " : "",
			    parent ? parent->help.commands.entries[position].names.items[0] : "");
	struct node **slot =
		node && path ? array_grow(&explorer->nodes, &explorer->count, sizeof(void *))
			     : NULL;

	if (!slot)
		return -1;
	*node = (struct node){ .parent = parent,
			       .position = position,
			       .depth = parent ? parent->depth + 1 : 0,
			       .is_skipped = explorer_is_skipped(explorer, path) };
	node->path = take_pointer(&path);
	*slot = take_pointer(&node);
	return 0;
}

int explorer_start(struct cli_explorer *explorer, struct vitro_error *err)
{
	const struct strlist *command = &explorer->session->target.command;

	explorer->title = basename(command->items[command->count - 1]);
	explorer->program = strdup(explorer->title[0] ? explorer->title : "program");
	explorer->calls_made = json_object();
	if (!explorer->program || !explorer->calls_made || add_node(explorer, NULL, 0) < 0)
		return error_no_memory(err);
	explorer->nodes[0]->is_settled = true;
	return 0;
}

void explorer_release(struct cli_explorer *explorer)
{
	for (size_t i = 0; i < explorer->count; i++) {
		help_release(&explorer->nodes[i]->help);
		free(explorer->nodes[i]->partial);
		free(explorer->nodes[i]->path);
		free(explorer->nodes[i]);
	}
	for (size_t i = 0; i < explorer->pointer_count; i++)
		free(explorer->pointers[i].words);
	free(explorer->nodes);
	free(explorer->pointers);
	free(explorer->program);
	json_decref(explorer->calls_made);
	strlist_release(&explorer->prefixes);
	strlist_release(&explorer->manuals);
	strlist_release(&explorer->manuals_read);
}

struct help_entry *node_entry(const struct node *node)
{
	return &node->parent->help.commands.entries[node->position];
}

struct help_subject node_subject(const struct cli_explorer *explorer, const struct node *node)
{
	return (struct help_subject){ .program = explorer->program, .path = node->path };
}

bool node_is_command(const struct node *node)
{
	const enum help_evidence evidence = node->parent ? node_entry(node)->evidence : HELP_LISTED;

	return !node->is_alias &&
	       (evidence == HELP_LISTED || node->source == SOURCE_OWN || node->is_accepted ||
		(evidence == HELP_IMPLIED && !node->is_rejected));
}

bool node_has_commands(const struct node *node)
{
	return help_list_count(&node->help.commands, HELP_IMPLIED) > 0;
}

static bool is_known_flag(const struct node *node, struct slice name)
{
	for (; node; node = node->parent)
		if (help_list_find(&node->help.flags, name))
			return true;
	return false;
}

int node_add_own_flags(struct node *node, const struct help_list *flags)
{
	for (size_t i = 0; i < flags->count; i++) {
		const struct help_entry *flag = &flags->entries[i];

		if (!is_known_flag(node->parent, slice_of(flag->names.items[0])))
			TRY(help_list_add(&node->help.flags, flag));
	}
	return 0;
}

struct node *explorer_find(const struct cli_explorer *explorer, const char *path)
{
	for (size_t i = 0; i < explorer->count; i++)
		if (strcmp(explorer->nodes[i]->path, path) == 0)
			return explorer->nodes[i];
	return NULL;
}

bool explorer_is_skipped(const struct cli_explorer *explorer, const char *words)
{
	char path[(MAX_DEPTH + 2) * (HELP_MAX_NAME_LENGTH + 1)];

	snprintf(path, sizeof(path), "%s", words);
	for (char *end = path + strlen(path); end && path[0]; end = strrchr(path, ' ')) {
		*end = '\0';
		if (help_last_word(path)[0] != '-' &&
		    (probe_session_skips(explorer->session, path) ||
		     probe_session_skips(explorer->session, help_last_word(path))))
			return true;
	}
	return false;
}

int explorer_unexplored(const struct cli_explorer *explorer, const char *words,
			struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *what = format_text("%s%s%s", explorer->title, words[0] ? " " : "", words);

	if (!what || !why)
		return error_no_memory(err);
	return probe_session_unexplored(explorer->session, what, err, "%s", why);
}

static bool has_same_commands(const struct help_list *one, const struct help_list *other)
{
	const size_t count = help_list_count(one, HELP_IMPLIED);

	for (size_t i = 0; i < one->count; i++)
		if (one->entries[i].evidence >= HELP_IMPLIED &&
		    !help_list_find(other, slice_of(one->entries[i].names.items[0])))
			return false;
	return count > 0 && count == help_list_count(other, HELP_IMPLIED);
}

/* `help` takes the other commands as operands, and some commands print the main list again. */
static bool lists_other_commands(const struct node *node)
{
	for (const struct node *above = node->parent; above; above = above->parent)
		if (has_same_commands(&node->help.commands, &above->help.commands))
			return true;
	return strcmp(help_last_word(node->path), "help") == 0;
}

static int expand_node(struct cli_explorer *explorer, struct node *node, struct vitro_error *err)
{
	const struct help_list *commands = &node->help.commands;

	if (node->expanded == commands->count || !node_is_command(node) || node->is_rejected ||
	    lists_other_commands(node))
		return 0;
	for (size_t guesses = 0; node->expanded < commands->count; node->expanded++) {
		const enum help_evidence evidence = commands->entries[node->expanded].evidence;

		if (evidence == HELP_UNLIKELY && node->depth > 0)
			continue;
		if (evidence < HELP_IMPLIED && ++guesses > MAX_GUESSES)
			TRY(explorer_unexplored(
				explorer, node->path, err,
				"only %d of the words that may be commands were tried",
				MAX_GUESSES));
		else if (node->depth == MAX_DEPTH)
			TRY(probe_session_note_incomplete(
				explorer->session, "further subcommands", err,
				"subcommands more than %d levels deep were not explored",
				MAX_DEPTH));
		else if (explorer->count > MAX_SUBCOMMANDS)
			TRY(probe_session_note_incomplete(
				explorer->session, "further subcommands", err,
				"only the first %d subcommands are listed", MAX_SUBCOMMANDS));
		else if (add_node(explorer, node, node->expanded) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int explorer_expand(struct cli_explorer *explorer, struct vitro_error *err)
{
	const size_t count = explorer->count;

	for (size_t i = 0; i < count; i++)
		TRY(expand_node(explorer, explorer->nodes[i], err));
	return explorer->count > count;
}
