/*
 * Explores a command-line program: its help and version, each subcommand's help, then invalid
 * calls.
 */
#include <string.h>

#include "sandbox/accessors/result.h"
#include "workflow/probe/call.h"
#include "workflow/probe/explore/help_text.h"

#define MAX_DEPTH 3
#define MAX_SUBCOMMANDS 500
#define WRONG_FLAG "--no-such-flag"

static const char bad_input[] = "\377\376\000{\"not\": [json, <nor xml\n\200\n";

/* The flags go after a subcommand, and the word "help" goes before it. */
static const char *const help_spellings[] = { "--help", "-h", "help" };
static const char *const version_spellings[] = { "--version", "-V", "-v", "version" };

/* The program itself, whose path is "", or a subcommand. */
struct node {
	const char *path;
	size_t parent;
	unsigned depth;
	struct strlist children;
};

struct cli_explorer {
	struct probe_session *session;
	struct node *nodes;
	size_t count;
	size_t spelling; /* the help spelling that last worked for a subcommand */
	unsigned timeouts;
	bool has_loaded; /* some call has got past its imports */
};

/* What a call printed. It is empty if the call was not made. */
struct call_output {
	struct buffer text;
	struct strlist lines;
	enum vitro_outcome outcome;
	int status;
	bool exists;
};

static void call_output_release(struct call_output *output)
{
	buffer_release(&output->text);
	strlist_release(&output->lines);
	*output = (struct call_output){ 0 };
}

#define AUTO_CALL_OUTPUT AUTO(call_output_release)

static int may_continue(struct cli_explorer *explorer, struct vitro_error *err)
{
	if (explorer->timeouts < MAX_CONSECUTIVE_TIMEOUTS)
		return probe_session_may_continue(explorer->session, err);
	return probe_session_note_incomplete(explorer->session, "the remaining calls", err,
					     "exploring stopped after %d timeouts in a row",
					     MAX_CONSECUTIVE_TIMEOUTS);
}

static int make_arguments(const char *path, const char *word, struct strlist *arguments)
{
	const bool goes_first = word && strcmp(word, "help") == 0;

	if (goes_first)
		TRY(strlist_add(arguments, word));
	while (*(path += strspn(path, " "))) {
		TRY(strlist_take(arguments, strndup(path, strcspn(path, " "))));
		path += strcspn(path, " ");
	}
	return word && !goes_first ? strlist_add(arguments, word) : 0;
}

/* Python and Node start successfully, and only then fail to import a missing module. */
static bool lacks_module(const struct call_output *output)
{
	const char *text = buffer_text(&output->text);

	return output->status == 1 &&
	       (strstr(text, "\nModuleNotFoundError: ") || strstr(text, "MODULE_NOT_FOUND'"));
}

/* `word` may be NULL. */
static int run_target(struct cli_explorer *explorer, const char *purpose, const char *path,
		      const char *word, struct call_output *output, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist arguments = { 0 };
	AUTO_RESULT struct vitro_result *result = NULL;
	struct probe_call call = { .purpose = purpose, .arguments = &arguments };
	int may;

	call_output_release(output);
	TRY(may = may_continue(explorer, err));
	/* A subcommand reads its configuration only when it does real work, if at all. */
	call.is_unwatched = path[0] && strcmp(purpose, "no_arguments") != 0;
	if (strcmp(purpose, "bad_stdin") == 0) {
		call.input = bad_input;
		call.input_size = sizeof(bad_input) - 1;
	}
	if (make_arguments(path, word, &arguments) < 0)
		return error_no_memory(err);
	if (may)
		TRY(call_run(explorer->session, &call, &result, err));
	if (!result)
		return 0;
	output->exists = true;
	output->outcome = vitro_result_outcome(result);
	output->status = vitro_result_status(result);
	explorer->timeouts = output->outcome == VITRO_TIMEOUT ? explorer->timeouts + 1 : 0;
	if (call_append_output(result, &output->text) < 0 ||
	    help_split(buffer_text(&output->text), output->text.size, &output->lines) < 0)
		return error_no_memory(err);
	explorer->has_loaded |= !lacks_module(output);
	return 0;
}

static bool has_started(const struct call_output *output)
{
	const bool lacks_library = output->status == 127 &&
				   strcasestr(buffer_text(&output->text), "loading shared librar");

	return output->outcome != VITRO_NOT_FOUND && output->outcome != VITRO_NOT_EXECUTABLE &&
	       !lacks_library;
}

static int rate_help(const struct call_output *output)
{
	return output->exists + (output->text.size > 0) + 4 * help_is_help(&output->lines) +
	       2 * (output->text.size > 0 && output->status == 0);
}

static int rate_version(const struct call_output *output)
{
	const bool has_number = output->status == 0 && strpbrk(buffer_text(&output->text), DIGITS);

	return output->exists + 2 * has_number + (has_number && !help_is_help(&output->lines));
}

static void keep_better(struct call_output *best, struct call_output *other,
			int (*rate)(const struct call_output *))
{
	const struct call_output old = *best;

	if (rate(other) <= rate(best))
		return;
	*best = *other;
	*other = old;
}

static bool is_same_list(const struct strlist *one, const struct strlist *other)
{
	for (size_t i = 0; i < one->count && one->count == other->count; i++)
		if (strcmp(one->items[i], other->items[i]) != 0)
			return false;
	return one->count == other->count;
}

/* Many programs answer what they do not understand with their main help. */
static bool repeats_an_ancestor(const struct cli_explorer *explorer, size_t index)
{
	for (size_t at = index; at > 0;) {
		at = explorer->nodes[at].parent;
		if (is_same_list(&explorer->nodes[at].children, &explorer->nodes[index].children))
			return true;
	}
	return false;
}

static int add_children(struct cli_explorer *explorer, size_t index, struct vitro_error *err)
{
	struct strlist *found = &explorer->session->subcommands;
	const struct node node = explorer->nodes[index];

	if (node.children.count == 0 || repeats_an_ancestor(explorer, index))
		return 0;
	if (node.depth == MAX_DEPTH)
		return probe_session_note_incomplete(
			explorer->session, "further subcommands", err,
			"subcommands more than %d levels deep were not explored", MAX_DEPTH);
	for (size_t i = 0; i < node.children.count; i++) {
		struct node *child;

		if (found->count == MAX_SUBCOMMANDS)
			return probe_session_note_incomplete(
				explorer->session, "further subcommands", err,
				"only the first %d subcommands are listed", MAX_SUBCOMMANDS);
		if (strlist_take(found, format_text("%s%s%s", node.path, index ? " " : "",
						    node.children.items[i])) < 0 ||
		    !(child = ARRAY_ADD(explorer->nodes, explorer->count)))
			return error_no_memory(err);
		*child = (struct node){
			found->items[found->count - 1], index, node.depth + 1, { 0 }
		};
	}
	return 0;
}

static int parse_help(struct cli_explorer *explorer, size_t index, const struct call_output *help,
		      struct vitro_error *err)
{
	struct node *node = &explorer->nodes[index];

	if (help_variables(&help->lines, &explorer->session->variables) < 0 ||
	    help_subcommands(&help->lines, node->path, &node->children) < 0)
		return error_no_memory(err);
	return add_children(explorer, index, err);
}

static int probe_main_help(struct cli_explorer *explorer, struct vitro_error *err)
{
	struct probe_session *session = explorer->session;
	AUTO_CALL_OUTPUT struct call_output best = { 0 };
	AUTO_CALL_OUTPUT struct call_output output = { 0 };

	TRY(run_target(explorer, "help", "", help_spellings[0], &best, err));
	session->runs = !best.exists || has_started(&best);
	for (size_t i = 1; i < ARRAY_SIZE(help_spellings) && session->runs; i++) {
		TRY(run_target(explorer, "help", "", help_spellings[i], &output, err));
		keep_better(&best, &output, rate_help);
	}
	if (session->runs) {
		TRY(run_target(explorer, "no_arguments", "", NULL, &output, err));
		if (!help_is_help(&best.lines) && help_is_help(&output.lines))
			keep_better(&best, &output, rate_help);
	}
	if (best.exists && !explorer->has_loaded)
		TRY(probe_session_note(session, err, "it imports a module that the image lacks"));
	session->runs &= explorer->has_loaded;
	TRY(parse_help(explorer, 0, &best, err));
	session->help = best.text;
	best.text = (struct buffer){ 0 };
	return directory_write(&session->directory, "cli/help.txt", &session->help, err);
}

static int probe_version(struct cli_explorer *explorer, struct vitro_error *err)
{
	AUTO_CALL_OUTPUT struct call_output best = { 0 };
	AUTO_CALL_OUTPUT struct call_output output = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(version_spellings) && explorer->session->runs; i++) {
		TRY(run_target(explorer, "version", "", version_spellings[i], &output, err));
		keep_better(&best, &output, rate_version);
	}
	if (best.exists && best.status == 0 && !help_is_help(&best.lines) && best.lines.count > 0 &&
	    strpbrk(best.lines.items[0], DIGITS))
		TRY(probe_session_set_field(explorer->session, "version",
					    json_text(best.lines.items[0]), err));
	return directory_write(&explorer->session->directory, "cli/version.txt", &best.text, err);
}

static int probe_subcommand_help(struct cli_explorer *explorer, size_t index,
				 struct vitro_error *err)
{
	AUTO_CALL_OUTPUT struct call_output best = { 0 };
	AUTO_CALL_OUTPUT struct call_output output = { 0 };
	/* `help NAME` is the last resort each time, since it often gives just the main help. */
	const size_t order[] = { explorer->spelling, !explorer->spelling, 2 };

	for (size_t i = 0; i < ARRAY_SIZE(order) && !help_is_help(&best.lines); i++) {
		TRY(run_target(explorer, "help", explorer->nodes[index].path,
			       help_spellings[order[i]], &output, err));
		if (i < 2 && help_is_help(&output.lines))
			explorer->spelling = order[i];
		keep_better(&best, &output, rate_help);
		if (explorer->timeouts > 0)
			break;
	}
	return parse_help(explorer, index, &best, err);
}

static int probe_bad_usage(struct cli_explorer *explorer, const char *path, struct vitro_error *err)
{
	AUTO_CALL_OUTPUT struct call_output output = { 0 };

	TRY(run_target(explorer, "wrong_flag", path, WRONG_FLAG, &output, err));
	if (output.outcome == VITRO_TIMEOUT)
		return 0;
	TRY(path[0] ? run_target(explorer, "no_arguments", path, NULL, &output, err)
		    : run_target(explorer, "empty_stdin", path, "-", &output, err));
	return output.outcome == VITRO_TIMEOUT
		       ? 0
		       : run_target(explorer, "bad_stdin", path, NULL, &output, err);
}

static void explorer_release(struct cli_explorer *explorer)
{
	for (size_t i = 0; i < explorer->count; i++)
		strlist_release(&explorer->nodes[i].children);
	free(explorer->nodes);
}

/*
 * All help is collected first, because the invalid calls change files and should be the first to go
 * at a limit.
 */
int explore_cli(struct probe_session *session, struct vitro_error *err)
{
	AUTO(explorer_release) struct cli_explorer explorer = { .session = session };
	struct node *top = ARRAY_ADD(explorer.nodes, explorer.count);

	if (!top)
		return error_no_memory(err);
	top->path = "";
	TRY(probe_main_help(&explorer, err));
	TRY(probe_version(&explorer, err));
	if (!session->runs)
		return session->is_cancelled
			       ? 0
			       : probe_session_note_incomplete(session, "the program", err,
							       "the program does not start");
	for (size_t i = 1; i < explorer.count; i++)
		TRY(probe_subcommand_help(&explorer, i, err));
	for (size_t i = 0; i < explorer.count; i++)
		TRY(probe_bad_usage(&explorer, explorer.nodes[i].path, err));
	return 0;
}
