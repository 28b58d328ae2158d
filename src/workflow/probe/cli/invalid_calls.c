/* Calls each command with a wrong flag, with no input, and with input that makes no sense. */
#include "workflow/probe/cli/explorer.h"

/* A slow program has them for as many commands as fit in this CPU time, but for no fewer than so.
 */
#define BUDGET_MS 6000
#define MIN_COMMANDS 8
#define CALLS_PER_COMMAND 3

/* The complaint may come with a usage line, which can name what the help did not. */
static int read_answer(struct cli_explorer *explorer, const struct request *request,
		       const struct answer *answer, void *context, struct vitro_error *err)
{
	struct node *node = request->node;
	const struct help_subject subject = node_subject(explorer, node);
	AUTO_HELP struct help help = { 0 };

	(void)context;
	if (help_parse(&answer->lines, &subject, &help) < 0)
		return error_no_memory(err);
	if (!help.has_usage || help.is_manual || repeats_an_ancestor(node, &help) ||
	    strcmp(help_last_word(node->path), "help") == 0)
		return 0;
	for (size_t i = 0; i < help.commands.count; i++) {
		const struct help_entry *command = &help.commands.entries[i];

		if (command->evidence >= HELP_IMPLIED &&
		    !help_list_find(&node->help.commands, slice_of(command->names.items[0])))
			TRY(explorer_unexplored(explorer, node->path, err,
						"only an error message names its command %s",
						command->names.items[0]));
	}
	return help_list_extend(&node->help.mentions, &help.flags) < 0 ? error_no_memory(err) : 0;
}

/* A nested command without help of its own is a mere word to its parent, which has been tried. */
static bool is_worth_calling(const struct node *node)
{
	return node_is_command(node) && !node->is_skipped && !node->has_timed_out &&
	       (node->depth < 2 || node->source != SOURCE_ANCESTOR);
}

/* Finds the position of the first node that is left out. */
static int find_end(const struct cli_explorer *explorer, size_t *end, struct vitro_error *err)
{
	const size_t affordable = requests_affordable(explorer, BUDGET_MS) / CALLS_PER_COMMAND;
	const size_t allowed = affordable > MIN_COMMANDS ? affordable : MIN_COMMANDS;
	size_t count = 0;

	for (*end = 1; *end < explorer->count; ++*end)
		if (is_worth_calling(explorer->nodes[*end]) && ++count > allowed)
			return explorer_unexplored(
				explorer, "", err,
				"it is slow to start, so only %zu subcommands got invalid calls",
				allowed);
	return 0;
}

int explore_invalid_calls(struct cli_explorer *explorer, struct vitro_error *err)
{
	static const struct {
		const char *purpose;
		const char *word;
		bool is_for_program, is_for_subcommands;
	} steps[] = {
		{ "wrong_flag", "--no-such-flag", true, true },
		{ "empty_stdin", "-", true, false },
		{ "no_arguments", "", false, true },
		{ "bad_stdin", "", true, true },
	};
	size_t end;

	/* A server that is given no arguments rightly never ends, which says nothing about flags.
	 */
	explorer->nodes[0]->has_timed_out = false;
	TRY(find_end(explorer, &end, err));
	for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
		const bool is_bare = strcmp(steps[step].purpose, "no_arguments") == 0;
		AUTO_REQUESTS struct requests requests = { 0 };

		for (size_t i = 0; i < end; i++) {
			struct node *node = explorer->nodes[i];

			if ((i == 0 ? steps[step].is_for_program
				    : steps[step].is_for_subcommands) &&
			    is_worth_calling(node) &&
			    !(is_bare && json_object_get(explorer->calls_made, node->path)))
				TRY(requests_add(&requests, node, steps[step].purpose, 0,
						 node->path, steps[step].word, err));
		}
		TRY(requests_run(explorer, &requests, read_answer, NULL, err));
	}
	return 0;
}
