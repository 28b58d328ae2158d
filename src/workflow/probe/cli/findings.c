/* Reports the commands and flags, and every sign that the program has more of them. */
#include "workflow/probe/cli/explorer.h"

#define MAX_FLAGS 50000

static json_t *masked(const struct probe_session *session, const struct buffer *text)
{
	return probe_session_masked_text(session, buffer_text(text));
}

static int add_command(struct probe_session *session, const struct node *node)
{
	const struct help_entry *entry = node_entry(node);
	const struct strlist aliases = { .items = entry->names.items + 1,
					 .count = entry->names.count - 1 };

	TRY(strlist_add(&session->subcommands, node->path));
	return json_array_append_new(
		session->commands,
		json_pack("{so so so}", "command", probe_session_masked_text(session, node->path),
			  "aliases", json_masked_list(&aliases, &session->secrets), "description",
			  masked(session, &entry->description)));
}

static int add_flag(struct probe_session *session, const struct node *node,
		    const struct help_entry *flag)
{
	return json_array_append_new(
		session->flags,
		json_pack("{so so so so}", "command",
			  probe_session_masked_text(session, node->path), "names",
			  json_masked_list(&flag->names, &session->secrets), "takes_value",
			  flag->value == HELP_VALUE_UNKNOWN
				  ? json_null()
				  : json_boolean(flag->value == HELP_TAKES_VALUE),
			  "description", masked(session, &flag->description)));
}

/* Returns why there may be more to a command, or NULL. */
static const char *find_gap(const struct node *node)
{
	const struct help *help = &node->help;
	const bool is_builtin = help_word_in(slice_of(help_last_word(node->path)), "help version");

	if (node->is_skipped)
		return "it matches --skip";
	if (help->commands.is_full || help->flags.is_full || help->mentions.is_full ||
	    help->calls.is_full)
		return "it has more commands or flags than are listed for one command";
	if (node->is_unasked)
		return "it was not asked for help, since the program is slow to start";
	if (node->is_rejected)
		return "the help lists it, but the program does not know it";
	if (node->source == SOURCE_NONE && !is_builtin)
		return node->has_manual
			       ? "it gave no help that was understood, and only its manual page was read"
			       : "it gave no help that was understood";
	if (node->source == SOURCE_MANUAL && !node->has_manual)
		return "it shows a manual page that was not read";
	if (node->names_manual && !node->has_manual)
		return "its help refers to a manual page that is not installed";
	if ((help->takes_command || help->may_take_command) && !node_has_commands(node) &&
	    !is_builtin)
		return "its usage has a place for a command, but none is listed";
	if (help->takes_flags && help->flags.count == 0 && !is_builtin)
		return "its usage has a place for flags, but none is listed";
	return NULL;
}

static int check_command(const struct cli_explorer *explorer, const struct node *node,
			 struct vitro_error *err)
{
	const struct strlist *unclear = &node->help.unclear;
	const char *gap = find_gap(node);

	if (gap)
		TRY(explorer_unexplored(explorer, node->path, err, "%s", gap));
	if (node->partial && !node->has_full_list)
		TRY(explorer_unexplored(explorer, node->path, err,
					"its help is not the whole list: %.200s", node->partial));
	if (unclear->count > 0)
		TRY(explorer_unexplored(explorer, node->path, err,
					"%zu line%s of its help %s not understood, such as: %.200s",
					unclear->count, unclear->count == 1 ? "" : "s",
					unclear->count == 1 ? "was" : "were", unclear->items[0]));
	return check_mentions(explorer, node, err);
}

static int report_command(const struct cli_explorer *explorer, const struct node *node,
			  struct vitro_error *err)
{
	struct probe_session *session = explorer->session;

	if (node->parent && add_command(session, node) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < node->help.flags.count; i++) {
		if (json_array_size(session->flags) == MAX_FLAGS)
			return probe_session_note_incomplete(session, "further flags", err,
							     "only the first %d flags are listed",
							     MAX_FLAGS);
		if (add_flag(session, node, &node->help.flags.entries[i]) < 0)
			return error_no_memory(err);
	}
	return check_command(explorer, node, err);
}

/* Beside real commands, only the program's refusal shows that a word is not one. */
static bool may_be_command(const struct node *node)
{
	return !node->is_rejected && !node->is_alias &&
	       (node_entry(node)->evidence == HELP_GUESSED || node_has_commands(node->parent));
}

/* Many help texts name --help only in passing. */
static int add_help_flag(struct node *node)
{
	const struct slice name = slice_of("--help");
	struct help_list flags = { 0 };
	int status = 0;

	if (help_list_find(&node->help.mentions, name) &&
	    (status = help_list_add_name(&flags, name, HELP_LISTED)) == 0)
		status = node_add_own_flags(node, &flags);
	help_list_release(&flags);
	return status;
}

int report_findings(struct cli_explorer *explorer, struct vitro_error *err)
{
	for (size_t i = 0; i < explorer->count; i++)
		if (add_help_flag(explorer->nodes[i]) < 0)
			return error_no_memory(err);
	for (size_t i = 0; i < explorer->count; i++) {
		const struct node *node = explorer->nodes[i];

		if (node_is_command(node))
			TRY(report_command(explorer, node, err));
		else if (may_be_command(node))
			TRY(explorer_unexplored(
				explorer, node->path, err,
				"it may be a command, but gave no help of its own"));
	}
	return check_manuals(explorer, err);
}
