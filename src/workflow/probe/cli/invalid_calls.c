/* Calls each command with a wrong flag, with no input, and with input that makes no sense. */
#include "workflow/probe/cli/explorer.h"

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
	return node_is_command(node) && !node->has_timed_out &&
	       (node->depth < 2 || node->source != SOURCE_ANCESTOR);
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

	/* A server that is given no arguments rightly never ends, which says nothing about flags.
	 */
	explorer->nodes[0]->has_timed_out = false;
	for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
		const bool is_bare = strcmp(steps[step].purpose, "no_arguments") == 0;
		AUTO_REQUESTS struct requests requests = { 0 };

		for (size_t i = 0; i < explorer->count; i++) {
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
