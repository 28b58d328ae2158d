/*
 * Finds the flags that the help leaves out. getopt_long() and argparse accept abbreviations, so
 * they answer an empty name with a list of all the long flags that it could mean.
 */
#include "workflow/probe/cli/explorer.h"

#define EMPTY_FLAG "--=x"

static int read_answer(struct cli_explorer *explorer, const struct request *request,
		       const struct answer *answer, void *context, struct vitro_error *err)
{
	AUTO_HELP struct help help = { 0 };

	(void)explorer;
	/* With only --help to choose from, argparse complains about its value. */
	*(bool *)context |= strstr(buffer_text(&answer->text), "ignored explicit argument") != NULL;
	if (help_parse_ambiguity(&answer->lines, &help.flags) < 0)
		return error_no_memory(err);
	*(bool *)context |= help.flags.count > 0;
	return node_add_own_flags(request->node, &help.flags) < 0 ? error_no_memory(err) : 0;
}

int explore_hidden_flags(struct cli_explorer *explorer, struct vitro_error *err)
{
	AUTO_REQUESTS struct requests requests = { 0 };
	bool does_list = false;

	TRY(requests_add(&requests, explorer->nodes[0], "wrong_flag", 0, EMPTY_FLAG, "", err));
	TRY(requests_run(explorer, &requests, read_answer, &does_list, err));
	requests_release(&requests);
	for (size_t i = 1; i < explorer->count && does_list; i++)
		if (explorer->nodes[i]->source == SOURCE_OWN)
			TRY(requests_add(&requests, explorer->nodes[i], "wrong_flag", 0,
					 explorer->nodes[i]->path, EMPTY_FLAG, err));
	return requests_run(explorer, &requests, read_answer, &does_list, err);
}
