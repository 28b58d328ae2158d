/*
 * Explores a command-line program, one level of subcommands at a time. The invalid calls come last,
 * because they should be the first to go at a limit.
 */
#include "workflow/probe/cli/explorer.h"

static int explore_levels(struct cli_explorer *explorer, struct vitro_error *err)
{
	for (int has_grown = 1; has_grown;) {
		TRY(explore_subcommands(explorer, err));
		TRY(follow_pointers(explorer, err));
		TRY(has_grown = explorer_expand(explorer, err));
	}
	return 0;
}

int explore_cli(struct probe_session *session, struct vitro_error *err)
{
	AUTO(explorer_release) struct cli_explorer explorer = { .session = session };

	TRY(explorer_start(&explorer, err));
	TRY(explore_program(&explorer, err));
	if (!session->runs)
		return session->is_cancelled
			       ? 0
			       : probe_session_note_incomplete(session, "the program", err,
							       "the program does not start");
	TRY(find_installed_files(&explorer, err));
	TRY(read_manual(&explorer, explorer.nodes[0], err));
	TRY(explore_levels(&explorer, err));
	/* Completions also offer aliases, which by now can be told from new commands. */
	TRY(explore_completions(&explorer, err));
	TRY(guess_from_files(&explorer, err));
	TRY(explore_levels(&explorer, err));
	TRY(borrow_flags(&explorer, err));
	TRY(explore_hidden_flags(&explorer, err));
	TRY(explore_invalid_calls(&explorer, err));
	return report_findings(&explorer, err);
}
